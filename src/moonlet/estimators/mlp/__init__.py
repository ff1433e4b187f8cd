"""What `MLPClassifier` and `MLPRegressor` share. `base` is the place to start reading."""
