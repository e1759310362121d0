"""Find out whom DP synthetic data misrepresents, then make a release that does not."""
