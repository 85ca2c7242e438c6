"""Helpers that every layer may use: time limits, files, validation, text and figures."""
