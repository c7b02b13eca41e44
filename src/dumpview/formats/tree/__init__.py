"""The folder that the vendor's `show_kernel_debug_data` and our `export --to tree` write.

Its tensors are raw bytes, so unlike every other input it is told by the names of its files.
"""
