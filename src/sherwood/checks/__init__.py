"""Checks that a release keeps its promise, on made-up tables that differ by one row."""
