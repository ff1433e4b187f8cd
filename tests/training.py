"""A fit through the table layer itself, for tests that look at more than the model."""

from moonlet.data.frames import as_table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.roles import Roles
from moonlet.tabular.fit import fit
from moonlet.tabular.members.checkpoint import Checkpoint
from moonlet.tabular.members.executor import Executor
from moonlet.tabular.settings import Settings

FAST = Settings("fast", random_state=0)


def train(data, target, settings=FAST, *, checkpoint=None, on_progress=None, **roles):
    table = as_table(data)
    dataset = Dataset.of_table(table, Roles.resolve(table.types, [target], **roles))
    state = Checkpoint(checkpoint, settings)
    return fit(dataset, settings, Executor(1), checkpoint=state, on_progress=on_progress)
