"""One table, one release: fit, sample, save and load."""
