"""Training the networks of an ensemble.

`recipe` says which to train, and `race` which of them go on. `bagging` sets each one up, with a
network from `building`. `trainer` takes it through its `schedule`, and keeps its `validation`
history. An `executor` says where that runs. `selection` makes an ensemble of the results.
"""
