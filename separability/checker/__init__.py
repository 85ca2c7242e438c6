"""The checker. It uses the standard library, and nothing of the solver's but `evidence`."""
