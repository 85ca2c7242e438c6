"""Files, DataFrames and arrays as labelled Points."""
