"""Markdown tables whose rows say whether a figure holds."""

from collections.abc import Sequence
from statistics import median


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The median, then the lowest and highest value."""
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


class Table:
    def __init__(self, *columns: str) -> None:
        self._rows = [[*columns, "Holds"], ["---"] * (len(columns) + 1)]
        self._verdicts: list[bool] = []

    def add(self, *cells: str, holds: bool | None = None) -> None:
        """A row without `holds` is there for comparison and has no limit."""
        if holds is not None:
            self._verdicts.append(holds)
        verdict = {None: "", True: "yes", False: "**no**"}[holds]
        self._rows.append([*(cell.replace("|", "\\|") for cell in cells), verdict])

    def show(self, caption: str) -> bool:
        """Prints the table and returns whether every figure holds."""
        for row in self._rows:
            print("|", " | ".join(row if self._verdicts else row[:-1]), "|")
        print(f"\n{caption}\n")
        if self._verdicts:
            print(f"{sum(self._verdicts)} of {len(self._verdicts)} figures hold.")
        return all(self._verdicts)
