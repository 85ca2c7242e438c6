"""Drawing and loading networks, and computing their unrounded output as `Points`."""
