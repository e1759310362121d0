"""Prepare a table, plan fits, run them, store and judge the results."""
