"""What the open reader guesses from the rows. None of it is private, so no release may use it."""
