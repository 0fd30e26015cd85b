"""Weighted co-occurrence counts, reduced by one truncated SVD."""
