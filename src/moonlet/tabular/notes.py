"""What there is to say about a fit, and about the rows that a model is asked to predict."""

from moonlet.dataset import notes as _dataset_notes  # noqa: F401  A saved model may hold them.
from moonlet.notes import Column, Interface, counted, informative, note, percent, quoted


@informative
@note
def idle_columns(say: Interface, columns: list[Column]) -> str:
    return f"Left out {say.columns(columns)}: empty, constant or with no value that recurs."


@informative
@note
def time_order(say: Interface, columns: list[Column]) -> str:
    off = "--no-time-column" if say.is_command_line else "time_column=False"
    return (
        f"The rows are in order of {say.columns(columns)}, so the score and any intervals come "
        f"from forecasting the latest of them. If you will not predict later rows, use {off}."
    )


@note
def latest_rows_of_one_class(say: Interface) -> str:
    off = "--no-time-column" if say.is_command_line else "time_column=False"
    return (
        "The later rows are all of one class, so the score cannot show how well the model tells "
        f"classes apart. If their outcomes are not yet known, leave them out. Otherwise use {off}."
    )


@note
def nothing_to_learn_from(say: Interface, ids: list[Column]) -> str:
    advice = f" These look like IDs, which {say.option('use')} keeps: {say.columns(ids)}."
    return "No column is left to learn from: all are ignored, empty or constant." + advice * bool(
        ids
    )


@note
def only_for_regression(say: Interface) -> str:
    return (
        f"{say.option('loss')} and {say.option('bounds')} are for regression, and this target was "
        f"taken for classes. If it is a quantity, add {say.option('task', 'regression')}."
    )


@note
def leaking_column(say: Interface, column: Column) -> str:
    return (
        f"{say.column(column)} alone all but gives the target away. If it will not be known when "
        f"you predict, leave it out with {say.option('ignore')}."
    )


@note
def rows_in_training(say: Interface, count: int, total: int, is_exact: bool) -> str:
    least = "" if is_exact else "At least "
    sample = "" if is_exact else " Only a sample of the training rows was searched."
    return (
        f"{least}{count:,} of the {counted(total, 'test row')} {'is' if count == 1 else 'are'} in "
        f"the training data too, which flatters the score.{sample}"
    )


@note
def wild_target(
    say: Interface, target: str, values: list[float], distinct: int, rows: int | None
) -> str:
    """`values` are the first few of the `distinct`. Of a stream's `rows`, only some were seen."""
    named = ", ".join(f"{value:.10g}" for value in values)
    others = " or the like" if distinct > len(values) or rows is None else ""
    return (
        f"Left out {counted(rows, 'row') if rows else 'the rows'} where the target "
        f"{quoted(target)} is {named}{others}, from the training and the held-out score: that is "
        "far beyond its other values, and looks like a mistake or a code for a gap. If it is real, "
        f"name a loss, such as {say.option('loss', 'squared_error')}, which keeps every row."
    )


@note
def only_for_classes(say: Interface) -> str:
    return f"{say.option('class_weight')} is for classification, and this is regression."


@note
def unknown_weighted_class(say: Interface, label: str) -> str:
    option, target = (
        ("--class-weight", "the target") if say.is_command_line else ("class_weight", "y")
    )
    return f"{option} has the class {label}, which {target} does not"


@note
def threshold_needs_two(say: Interface, classes: int) -> str:
    found = f"the target has {classes:,}" if classes else "this is regression"
    return f"{say.option('threshold')} needs a target with two classes, but {found}."


@informative
@note
def distilled(
    say: Interface,
    networks: int,
    hidden: list[int],
    bits: int,
    excess: float,
    cut: list[str],
    had_lookups: bool,
) -> str:
    """`excess` is the share by which the error grew. The columns `cut` lost levels or terms."""
    layers = f"{counted(len(hidden), 'hidden layer')} of {hidden[0]} units"
    weights = f" and {bits}-bit weights" * (bits < 32)
    change = f"{abs(excess):.1%} {'higher' if excess >= 0 else 'lower'}"
    lost = f" It knows only the commonest values and words of {say.columns(cut)}." * bool(cut)
    lost += " It does not look up the targets of like or repeated training rows." * had_lookups
    return (
        f"Distilled {counted(networks, 'network')} into one, with {layers}{weights}. On held-out "
        f"rows its error is {change} than theirs.{lost}"
    )


@note
def too_little_flash(say: Interface, asked: int, least: int) -> str:
    option = f"--max-size {least}" if say.is_command_line else f"compact={least}"
    return (
        f"No model of this table fits in {counted(asked, 'byte')}. The least that would do is "
        f"{option}, or less if {say.option('ignore')} leaves out some columns."
    )


@note
def no_better_than_guessing(say: Interface) -> str:
    return "On the rows that it was scored on, the model does no better than guessing."


@note
def sentence(say: Interface, text: str) -> str:
    """A note from a model of format 1, which stored the words."""
    return text


@note
def unfamiliar_rows(say: Interface, count: int, columns: list[Column], kind: str) -> str:
    what = {
        "unseen": "a category not seen in training",
        "far_out": "a number or date far outside the training range",
    }
    return f"{counted(count, 'row')} had {what[kind]}, in {say.columns(columns)}."


@note
def columns_without_values(say: Interface, columns: list[Column]) -> str:
    return f"These rows have no value at all for {say.columns(columns)}."


@note
def columns_of_new_values(say: Interface, columns: list[Column]) -> str:
    return f"Every value of {say.columns(columns)} in these rows is one not seen in training."


@informative
@note
def repeated_rows(say: Interface, share: float, metric: str, figure: float, are_kept: bool) -> str:
    name = {"log_loss": "log loss", "rmse": "root mean squared error"}[metric]
    kept = " The model keeps each distinct row's mean target, under a hash of its inputs."
    return (
        f"{percent(share)} of the rows repeat another row's inputs. The score is for new rows: on "
        f"repeated ones the {name} is {figure:.4g}.{kept * are_kept}"
    )


@note
def drifted_column(say: Interface, column: Column, how: str) -> str:
    what = {
        "lower": "is much lower in these rows than in training.",
        "higher": "is much higher in these rows than in training.",
        "spread": "is spread very differently in these rows than in training.",
        "mixed": "has a very different mix of values in these rows than in training.",
        "emptier": "is missing far more often in these rows than in training.",
        "fuller": "is missing far less often in these rows than in training.",
    }
    return f"The model relies on {say.column(column)}, which {what[how]}"


@note
def keeps_single_rows(say: Interface, columns: list[Column]) -> str:
    return (
        f"This model stores every level of {say.columns(columns)}, and the targets of combinations "
        "that only one row has. Treat its file as you would the table, or train with "
        f"{say.option('preset', 'default')}."
    )
