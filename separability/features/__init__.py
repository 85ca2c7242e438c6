"""Feature maps: each takes Points to Points."""
