"""A progress bar, for a terminal or a notebook."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape

Advance = Callable[[float], None]
"""Is given the share of the work that is done, from 0 to 1."""
_NOTEBOOK_PAUSE = 0.25  # Seconds between updates, each of which is a message to the browser.


@contextmanager
def progress_bar(label: str, stays: bool = True) -> Iterator[Advance]:
    """In a terminal it is drawn on standard error, and wiped at the end unless it `stays`."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if console.is_jupyter:  # Rich's own bar would need ipywidgets there.
        yield (advance := _notebook_bar(label))
        advance(1)
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=not stays, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda share: bar.update(task, completed=share, total=1)
        bar.update(task, completed=1, total=1)


def _notebook_bar(label: str) -> Advance:
    from IPython.display import display

    began = due = time.perf_counter()

    def shown(share: float) -> dict[str, str]:
        status = f"{share:.0%}, {time.perf_counter() - began:.0f} s"
        bar = f'{escape(label)} <progress value="{share:.3f}"></progress> {status}'
        return {"text/html": bar, "text/plain": f"{label} {status}"}

    def advance(share: float) -> None:
        nonlocal due
        if share == 1 or time.perf_counter() >= due:
            due = time.perf_counter() + _NOTEBOOK_PAUSE
            handle.update(shown(share), raw=True)

    handle = display(shown(0), raw=True, display_id=True)
    return advance
