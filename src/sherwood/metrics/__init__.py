"""Figures computed from counts and predictions."""
