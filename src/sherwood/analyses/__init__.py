"""The small language that says what people will compute, and its figures."""
