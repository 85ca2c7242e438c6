"""Families: each takes features and outcomes to signed rows, and maps the findings back."""
