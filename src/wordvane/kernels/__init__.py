"""Numba loops. They see arrays and numbers, nothing else."""
