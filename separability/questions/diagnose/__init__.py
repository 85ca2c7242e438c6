"""`diagnose`: why does a regression diverge, or why is the data not separable?

`run.py` reads the input as a model, has `diagnosis/` examine the model's signed rows, and puts the
findings into the user's rows and names. There are two kinds of model. A `TableModel` is a label of
two classes on all other columns, and uses the table's own matrix. A `FormulaModel` is any other,
and builds an exact matrix, which takes several times as long on dense data.
"""
