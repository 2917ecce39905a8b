"""What an audit and a comparison give."""

import html
import json
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd


class Page(dict[str, Any]):
    """The fields of a JSON file, which a notebook shows as the page that goes with them."""

    def __init__(self, page: Path, fields: Path | None = None) -> None:
        super().__init__(json.loads(fields.read_bytes()) if fields else {})
        self.html = page.read_text(encoding="utf-8")

    def __bool__(self) -> bool:
        return True

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the page, which is one file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 48rem; border: 0"
        return f'<iframe title="adaparl" sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class Audit:
    """An audit. Its `report` and `scores` name people, and its `statement` can be passed on."""

    def __init__(self, folder: Path, summary: str) -> None:
        self.folder, self._summary = folder, summary
        self.report = Page(folder / "report.html", folder / "report.json")
        self.statement = Page(folder / "statement.html")
        self.scores = pd.read_parquet(folder / "scores.parquet")

    @property
    def gate(self) -> Literal["passed", "failed", "undecided"] | None:
        """`None` if no `max_advantage` was given."""
        gate = self.report["gate"]
        return gate["outcome"] if gate else None

    def __str__(self) -> str:
        return self._summary

    # A notebook saves both of these with the cell, so neither may hold a name from the data.
    def __repr__(self) -> str:
        return f"Audit(verdict={self.report['findings']['verdict']!r}, gate={self.gate!r})"

    def _repr_html_(self) -> str:
        return self.statement._repr_html_()


class Diff:
    """Two audits, paired by user. Its page names nobody, though `report["worse_users"]` does."""

    def __init__(self, folder: Path, summary: str) -> None:
        self._summary = summary
        self.report = Page(folder / "statement.html", folder / "diff.json")
        self.statement = Page(folder / "statement.html")
        self.leaks_more: bool = self.report["leaks_more"]
        self.cannot_tell: bool = self.report["cannot_tell"]
        self.changes = pd.DataFrame(self.report["advantages"] + self.report["others"])

    def __str__(self) -> str:
        return self._summary

    def __repr__(self) -> str:
        return f"Diff({self.report['message']!r})"

    def _repr_html_(self) -> str:
        return self.statement._repr_html_()
