"""The ways of making vectors. Importing this package loads no Numba, SciPy or PyTorch."""
