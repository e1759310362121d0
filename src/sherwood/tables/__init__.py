"""Files and DataFrames to text, text to values, and back."""
