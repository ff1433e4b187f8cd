"""`model.Model` and its parts: all that a model file holds, and all that predicting needs."""
