"""Does a certificate prove its claim about this data? `check` and `export`."""
