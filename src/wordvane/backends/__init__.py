"""Training on a GPU or on a cluster."""
