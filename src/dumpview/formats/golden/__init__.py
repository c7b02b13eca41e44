"""Reference tensors, saved by NumPy, PyTorch or safetensors, or as raw bytes."""
