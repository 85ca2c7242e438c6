"""The checker: a second implementation, which confirms certificates in exact arithmetic.

It shares no arithmetic with the solver. For a text file it needs only the standard library, though
it uses NumPy for a large network if that is installed. Start at `check.py`.
"""
