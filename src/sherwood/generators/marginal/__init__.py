"""Generators that count tables: PrivBayes, MST and AIM."""
