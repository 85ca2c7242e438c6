"""Files, DataFrames and arrays as labelled Points.

A table goes through these stages, in this order. Start at `pipeline.py`, which calls them.

1. `file_source.py` or `memory_source.py` turns the input into a `Source`, which holds the raw
   columns (`source.py`, or `matrix_source.py` for one matrix of numbers). A file is parsed by its
   module in `formats/`. For a file of labels, `first_line.py` settles whether it has a header.
2. `label_column.py` finds the label, and reads the class of each row.
3. `selection.py` reads the feature columns, and leaves out rows and columns that have missing
   cells. If anything is wrong, `refusal.py` names it all, with the options from `mending.py`.
4. `feature_matrix.py` encodes the columns that remain as Points.
5. `warnings.py` and `suspect_columns.py` look for signs that the table does not mean what its
   owner thinks.
6. The result is a `Table` (`table.py`). For a model formula, which has no label and does its own
   encoding, it is `Variables` (`variables.py`).

All stages draw on `options.py` for what the user asked, on `column_names.py` to find a column, and
on `cells/` for what a cell means.

This module imports nothing, so that the command can declare its flags without loading NumPy.
"""
