"""Floating-point methods that propose separators, overlaps and margins.

Nothing here is trusted: a poor proposal costs time, and cannot change a verdict. `proposal.py`
defines what an engine takes and returns.
"""
