"""A table with a rare class: every row is scored, and a threshold makes the decision."""

import numpy as np
import pandas as pd
import pytest

from moonlet import TabularClassifier


def frauds(rows, seed=0, offset=4.5):
    """About 4% are frauds, and the third value is each row's true chance of being one."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["amount", "hour", "noise"])
    chance = 1 / (1 + np.exp(offset - 1.5 * X.amount - X.hour))
    return X, np.where(random.random(rows) < chance, "fraud", "ok"), chance


@pytest.mark.parametrize(("offset", "scored"), [(4.5, 4200), (0, 1800)])
def test_every_row_is_scored_only_if_a_class_is_rare(offset, scored):
    X, y, _ = frauds(4200, offset=offset)
    assert TabularClassifier("fast", random_state=0).fit(X, y).validation_score_.rows == scored
