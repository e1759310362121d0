"""Survey weights: reading them, measuring their totals, and raking the output to those."""
