"""Rules across columns, as SQL CHECK expressions."""
