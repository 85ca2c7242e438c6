"""Separation in signed rows: which rows are separated, and what that does to the coefficients.

Nothing here knows about tables, formulas or sentences. Start at `examine` in `findings.py`.

A signed row z is an observation whose sign is chosen so that z · w > 0 is a correct prediction. A
weak separator is a vector w with z · w ≥ 0 on every row, and it is strict on the rows where
z · w > 0. Rows are balanced if positive weights λ give Σ λ z = 0. Every weak separator is 0 on
balanced rows, so the weights, called Farkas multipliers, prove that none of them is separated.
"""
