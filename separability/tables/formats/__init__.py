"""The readers of file formats, a module for each."""
