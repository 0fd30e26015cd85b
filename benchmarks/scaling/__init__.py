"""Check the GPU, if there is one, and time every main method on more and more threads."""
