"""Readers of file formats. Each turns a file into a `Source`; `registry.py` lists them."""
