"""Distributions over codes, and their estimation from noisy counts."""
