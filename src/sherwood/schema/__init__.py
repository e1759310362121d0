"""What a table's columns are, and which values they allow."""
