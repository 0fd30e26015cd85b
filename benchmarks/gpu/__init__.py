"""Check and time the GPU back end, on a card or without one."""
