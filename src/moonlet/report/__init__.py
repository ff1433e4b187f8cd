"""One self-contained web page that says how good a table model is, and why."""

from moonlet.report.page import write_report
from moonlet.report.trial import Source

__all__ = ["Source", "write_report"]
