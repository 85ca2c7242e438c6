"""Evidence, its file format and its checker. Standard library only."""
