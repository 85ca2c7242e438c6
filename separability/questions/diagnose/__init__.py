"""Why does a regression diverge, or why is the data not separable? `diagnose`."""
