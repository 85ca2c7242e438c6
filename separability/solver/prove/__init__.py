"""Everything that can settle a verdict: error bounds, verified solves and exact arithmetic.

docs/proofs/solver.md and docs/proofs/sparse.md derive the bounds. The comments here use their
notation:

- u is the unit roundoff, `ROUNDING`, and τ is the smallest normal double, `UNDERFLOW`.
- A true entry x and its float v satisfy |x - v| <= ρ|v| + α, where ρ is the points'
  `relative_error` and α is their `absolute_error` in that column.
- A computed sum of n products p, in any order, is within about n u Σ|p| + nτ of the true sum.

A bound is itself computed in floats, so each has a spare factor, 2 or 1.001, that covers its own
rounding and the terms of second order in u.
"""
