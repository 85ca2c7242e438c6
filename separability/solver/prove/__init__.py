"""Error bounds, verified solves and exact solves: all that can settle a verdict."""
