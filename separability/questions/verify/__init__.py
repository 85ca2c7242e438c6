"""Whether a hyperplane separates the classes of a table, and with what margin.

`run.py` reads the data and states a `Question` (`question.py`). `decide.py` answers it with
`Findings` (`findings.py`), which the classes in `result.py` wrap for users. Sentences come from
`report.py`, JSON and CSV from `records.py`, and figures from `plot.py`.
"""
