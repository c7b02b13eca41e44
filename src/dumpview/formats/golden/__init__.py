"""Plain arrays, saved by NumPy, PyTorch or safetensors, or as raw bytes: as goldens, and as input."""
