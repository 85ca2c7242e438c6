"""Experiments on random networks: specs, trials, statistics, reports and figures."""
