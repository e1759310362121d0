"""Ways to learn a model of a table through a privacy handle."""
