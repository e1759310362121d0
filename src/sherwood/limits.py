"""The sizes that Sherwood accepts. They are public, and some sensitivities rest on them."""

MOST_ROWS = 50_000_000
MOST_COLUMNS = 2_000
MOST_CELLS = 500_000_000
MOST_CATEGORIES = 10_000
MOST_BINS = 1_000
MOST_CELL_CHARACTERS = 100_000
MOST_GROUPS = 5_000
MOST_CLASSES = 100
