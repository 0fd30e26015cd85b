"""Several vectors for an ambiguous word."""
