"""Models for tables: the recipe, folds, the ensemble, calibration and scoring.

`training.train` leads through the rest. A fitted `model.TableModel` needs no scikit-learn.
"""
