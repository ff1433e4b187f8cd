"""Training and predicting on a Dask cluster. Dask does all scheduling, transport and retrying.

`cluster` runs the two passes of `tabular.streaming` on the workers and has Dask shuffle the rows.
`rounds` trains on the pieces. `frames` makes sources of a Dask DataFrame, and `predicting` maps a
model over one.

Nothing is ever scattered: what is scattered dies with its worker, whereas Dask can compute the
result of a task again.
"""
