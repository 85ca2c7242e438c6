"""GS22's bounds and constructions, set beside experiment on one data set."""
