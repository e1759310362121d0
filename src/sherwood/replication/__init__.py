"""The study's data sets, settings and claims."""
