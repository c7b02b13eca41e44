"""The C++ source of a kernel, read for its dump calls. Only `--source` imports it, and with it tree-sitter."""
