"""The reader of delimited text.

`reader.py` leads through the steps: `dialect.py` splits lines into cells, `layout.py` finds the
header and the first row of data with the help of `header.py`, and `bulk.py` parses a large file
quickly. Workbooks use the same rules to find the table in a sheet.
"""
