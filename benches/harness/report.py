"""The rows of the result table, and the statistics that go into them."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

HEADER = "| suite | work | figure | target | verdict |\n|---|---|---|---|---|"
MIB = 1 << 20


@dataclass(frozen=True)
class Row:
    work: str
    figure: str
    target: str = ""
    met: bool | None = None

    def markdown(self, suite: str) -> str:
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        cells = [suite, self.work, self.figure, self.target, verdict]
        return "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"


def not_run(work: str, variable: str, target: str = "") -> Row:
    return Row(work, f"not run: {variable} is unset", target)


def percentile(values: Sequence[float], rank: int) -> float:
    """By nearest rank. With no values it is NaN, which meets no target."""
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1] if values else math.nan


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def spread(times: Sequence[float]) -> str:
    return f"p50 {duration(percentile(times, 50))}, p95 {duration(percentile(times, 95))}"


def p95_under(work: str, times: Sequence[float], limit: float) -> Row:
    return Row(work, spread(times), f"p95 under {duration(limit)}", percentile(times, 95) < limit)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
