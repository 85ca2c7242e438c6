"""Data that is larger than memory, and is read again for each pass."""
