"""Plots, and the page in the browser."""
