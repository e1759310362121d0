"""Spend budget on the kept analyses, and steer the synthetic rows to their answers."""
