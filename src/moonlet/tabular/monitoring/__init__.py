"""How the rows that a model is asked to predict differ from those that it learned from."""
