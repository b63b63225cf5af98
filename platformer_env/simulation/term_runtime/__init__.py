"""Evaluates traced terms inside the simulation kernels."""
