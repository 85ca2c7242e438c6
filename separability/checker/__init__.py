"""The checker: a second implementation, which confirms certificates in exact arithmetic.

It uses the standard library, and shares no arithmetic with the solver. Start at `check.py`.
"""
