"""`Dataset`: the rows to learn from, with each column's role and the target, wherever they are.

`summary` is the first pass over a table that is not in memory, and `sharding` the second.
"""
