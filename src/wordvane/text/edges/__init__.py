"""The edges of a graph, from files, tables, matrices and Python objects."""
