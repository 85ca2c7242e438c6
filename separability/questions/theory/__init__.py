"""`theory` and `construct`: GS22's bounds and constructions, applied to a user's data.

The mathematics is in the top-level `theory` package, whose docstring defines the notation.
"""
