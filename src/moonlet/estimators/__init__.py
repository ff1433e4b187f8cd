"""scikit-learn's conventions: its two MLP estimators on our engine, and the table models."""
