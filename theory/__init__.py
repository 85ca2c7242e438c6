"""GS22 as pure mathematics."""
