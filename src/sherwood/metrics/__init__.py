"""Yardsticks: each is prepared once from the real rows, and then scores synthetic tables."""
