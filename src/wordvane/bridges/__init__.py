"""Vectors for PyTorch, scikit-learn and gensim."""
