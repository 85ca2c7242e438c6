"""Sweeps: many random networks at each point of a grid."""
