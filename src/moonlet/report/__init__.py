"""One self-contained web page that says how good a table model is, and why."""

from moonlet.report.origins import Origin
from moonlet.report.page import write_report

__all__ = ["Origin", "write_report"]
