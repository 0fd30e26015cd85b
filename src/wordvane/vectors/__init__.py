"""Word vectors, and the questions that they answer."""
