"""The checker's own view of the data."""
