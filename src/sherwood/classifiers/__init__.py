"""Classifiers trained on integer codes."""
