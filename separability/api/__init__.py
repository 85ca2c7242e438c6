"""The public functions: they take what users have and return results."""
