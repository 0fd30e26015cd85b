"""Check and time the GPU back end, on a GPU or without one."""
