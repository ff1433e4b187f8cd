"""The search for a table's derived inputs, which `find` leads.

`arithmetic` tries pairs of numbers, and `target_means` crosses of columns. They keep the candidates
that explain the `residuals` of an additive model.
"""
