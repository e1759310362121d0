"""Hold any generator to the noisy counts of the protected groups."""
