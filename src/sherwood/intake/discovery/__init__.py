"""Find the domains of undeclared columns from noisy answers."""
