"""The loop of propose and prove: verdicts and margins."""
