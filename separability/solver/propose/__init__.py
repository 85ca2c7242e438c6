"""Floating-point engines. They are trusted for nothing."""
