"""The questions that users ask, one folder for each, beside the modules that they share."""
