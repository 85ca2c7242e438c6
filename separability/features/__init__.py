"""Feature maps: networks, polynomials and formulas. Each turns `Points` into other `Points`."""
