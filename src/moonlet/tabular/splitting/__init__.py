"""Which rows each member holds out.

`copies` finds the rows that must stay together, and `folds` assigns them to folds, by `timeline` if
the table has a time column. `parts` does the same for cross-fitted features, and `streamed` extends
both from the sample to a whole stream.
"""
