"""Whether a hyperplane separates the classes of a table, and with what margin.

`run` reads the data and poses a `question`, and `decide` turns that into `findings`. A `result`
holds the findings, and leaves words to `report`, JSON and CSV to `records`, and figures to `plot`.
"""
