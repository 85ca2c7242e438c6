"""`probe`: how separable each layer of a model is, beside the other layers and beside chance."""
