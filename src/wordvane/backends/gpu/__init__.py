"""Skip-gram, CBOW and GloVe as Triton kernels on PyTorch tensors."""
