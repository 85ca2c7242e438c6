"""Is the data separable, and by what margin? `verify` and `max_margin`."""
