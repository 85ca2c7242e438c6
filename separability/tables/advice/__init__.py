"""What to tell the owner of a table that may not mean what they think."""
