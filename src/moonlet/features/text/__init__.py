"""Text columns. `detection` tells them from categories, and `encoding` gives their features.

A text is split into `terms`, and a `vocabulary` makes those a tf-idf matrix, for `fitting`.
"""
