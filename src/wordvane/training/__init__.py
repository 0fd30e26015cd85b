"""What all methods share: models, the training loop, checkpoints and fine-tuning. It knows no particular method."""
