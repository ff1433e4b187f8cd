"""Compact models: one small network, the student, that learns to predict as an ensemble does."""
