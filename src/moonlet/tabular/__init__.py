"""Models for tables. `fit.fit` turns a `Dataset` into a `Model`, and leads through the rest.

A fitted model needs no scikit-learn.
"""
