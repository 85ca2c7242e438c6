"""Sweeps: how often random networks make the data separable, at each point of a grid.

`run.py` turns its arguments into a `spec`, and the spec into a `plan` with a job for each curve of
the `grid`. `execution.py` runs the jobs' `trials`, keeps them in the folder's `store`, and writes
the `tables`. `replay.py` turns one row of those tables into a certificate. Networks that
come from a user's `function` have `function_trials` of their own.
"""
