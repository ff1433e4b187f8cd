"""What the server keeps for one browser tab: its table, if any, and its run."""

import io
import threading
from collections.abc import Mapping
from typing import Any

from moonlet.checks import check_count
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions
from moonlet.playground import download
from moonlet.playground.problem import Problem
from moonlet.playground.run import Run
from moonlet.playground.script import script
from moonlet.playground.settings import COLUMNS, SettingError, Settings
from moonlet.playground.table import OwnTable
from moonlet.playground.trace import trace
from moonlet.playground.views import View

FRAME_SECONDS = 0.01
"""Training for longer would leave too little of a thirtieth of a second to send and draw."""


class Tab:
    """Hold `lock` around each call. A call that raises `MoonletError` leaves the run as it was."""

    def __init__(self, table: OwnTable | None) -> None:
        self.table, self.settings = table, Settings()
        self.lock = threading.Lock()
        self._view: View | None = None

    @property
    def view(self) -> View:
        if self._view is None:
            raise MoonletError("The server no longer has this tab's run. Press Play for a new one.")
        return self._view

    def frame(
        self, settings: Mapping[str, str], epochs: int, reset: bool, row: int | None
    ) -> dict[str, Any]:
        """Train for up to `epochs` epochs, and describe the result. A new run adds a scene."""
        check_count("epochs", epochs, least=0)
        wanted, table = self._resolve(Settings.parse(settings))
        view = self._view
        is_new = (
            reset
            or view is None
            or view.problem.table is not table
            or not wanted.continues(self.settings)
            or (view.run.diverged and wanted.training != self.settings.training)
        )
        if is_new:
            self._view = View(Run(_problem(wanted, table)))
        self.settings, run = wanted, self.view.run
        run.advance(wanted.training, 0 if is_new else epochs, FRAME_SECONDS)
        reply = self.view.frame(wanted.training) | {"settings": wanted.texts()}
        if is_new:
            reply["scene"] = self.view.scene() | {"table": self._describe_table()}
            reply["isFirstRun"] = view is None
        if row is not None:
            reply["trace"] = trace(run, check_count("row", row, least=0) % len(run.problem.X))
        return reply

    def upload(
        self, name: str, content: bytes, reading: ReadOptions, columns: Mapping[str, str]
    ) -> dict[str, str]:
        """Returns the columns to use: those chosen so far, if this table has them too."""
        table = OwnTable(io.BytesIO(content), reading, name)
        try:
            problem = Problem(table.choose(Settings.parse(columns)), table)
        except MoonletError:  # If these are refused too, the old table is kept.
            problem = Problem(table.choose(Settings()), table)
        self.table = table
        return {part: getattr(problem.settings, part) for part in COLUMNS}

    def export(self) -> dict[str, str]:
        run = self.view.run
        return {"script": script(run, self.settings.training), "usage": download.usage(run.problem)}

    def model(self) -> bytes:
        return download.model_file(self.view.run)

    def _resolve(self, settings: Settings) -> tuple[Settings, OwnTable | None]:
        if settings.data != "table":
            return settings, None
        if self.table is None:
            message = "These settings are for a table. Open it again, under Data, to use them."
            raise SettingError(message, "data")
        return self.table.choose(settings), self.table

    def _describe_table(self) -> dict[str, Any] | None:
        shown = "name", "numbers", "targets", "unusable", "notes"
        return {name: getattr(self.table, name) for name in shown} if self.table else None


def _problem(settings: Settings, table: OwnTable | None) -> Problem:
    try:
        return Problem(settings, table)
    except MoonletError as error:
        raise SettingError(str(error), *COLUMNS) from None
