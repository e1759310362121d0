"""DP-WGAN and PATE-GAN. Only fitting imports JAX."""
