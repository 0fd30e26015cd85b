"""The algorithms, in a package for each family of methods."""
