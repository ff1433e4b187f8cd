"""Training and predicting on a Dask cluster. Dask does all scheduling, transport and retrying.

`frames` makes a `Dataset` of a Dask DataFrame. `cluster` runs its two passes on the workers, which
keep its shards. `executors` trains members there, and `predicting` maps a model over a frame.

Nothing is ever scattered: what is scattered dies with its worker, whereas Dask can compute the
result of a task again.
"""
