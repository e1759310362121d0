"""Cells to numbers, numbers to integer codes, and back."""
