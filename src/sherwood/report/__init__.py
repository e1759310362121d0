"""Turn stored results into charts and one HTML page."""
