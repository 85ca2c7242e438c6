"""What the cells of a column mean: numbers, text, labels, vectors and missing values."""
