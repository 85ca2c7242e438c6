"""Speed beside the peers, on the same data in one run. Start with `python -m benchmarks`."""
