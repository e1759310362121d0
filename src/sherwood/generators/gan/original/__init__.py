"""PATE-GAN as it was published, for audits only. It needs NumPy alone."""
