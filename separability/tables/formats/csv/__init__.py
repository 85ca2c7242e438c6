"""The parser of delimited text, whose rules for finding a table also serve for sheets."""
