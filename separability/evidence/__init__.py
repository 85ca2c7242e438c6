"""Claims, their evidence and their JSON: all that the solver and the checker share."""
