"""Random networks, their true features as Points, and synthetic data."""
