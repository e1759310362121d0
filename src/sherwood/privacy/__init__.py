"""The only code that reads private rows in a release."""
