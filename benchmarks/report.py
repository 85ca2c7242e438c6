"""Write contests to the CSV report, and the report's rows to tables in the docs."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from benchmarks.timing import CAPPED, RIGHT, SKIPPED, Contest
from separability.support.files import write_csv, write_text

ROOT = Path(__file__).parents[1]
REPORT, PAGE = ROOT / "reports" / "benchmark.csv", ROOT / "docs" / "performance.md"
COLUMNS = (
    *("table", "work", "method", "seconds", "outcome", "ratio", "target", "met", "note"),
    *("peak_mb", "target_mb"),
)

Row = dict[str, str]


def rows_of(contest: Contest) -> Iterator[Row]:
    """`ratio` is the method's time over ours. A target stands on the fastest method it covers."""
    timed = [peer for peer in contest.peers if peer.seconds is not None]
    targets = {}
    for prefix, target in contest.targets.items():
        if covered := [peer for peer in timed if peer.method.startswith(prefix)]:
            targets[min(covered, key=lambda peer: peer.seconds).method] = target
    for timing in (contest.ours, *contest.peers):
        row = dict.fromkeys(COLUMNS, "") | {"table": contest.table, "work": contest.work}
        row |= {"method": timing.method, "outcome": timing.outcome, "note": timing.note}
        if timing.seconds is not None:
            row["seconds"] = f"{timing.seconds:.4g}"
        if timing is contest.ours and timing.peak:
            row["peak_mb"] = f"{timing.peak / 1e6:.0f}"
            if contest.most_memory:
                met = timing.peak <= contest.most_memory
                row |= {"target_mb": f"{contest.most_memory / 1e6:.0f}", "met": str(met).lower()}
        if timing in timed and contest.ours.seconds:
            ratio = timing.seconds / contest.ours.seconds
            row["ratio"] = f"{ratio:.4g}"
            if target := targets.get(timing.method):
                met = ratio >= target and contest.ours.outcome in (RIGHT, "")
                row |= {"target": f"{target:.4g}", "met": str(met).lower()}
        yield row


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _cell(row: Row | None) -> str:
    if row is None:
        return ""
    if row["outcome"] == SKIPPED or not row["seconds"]:
        return row["outcome"]
    time = duration(float(row["seconds"]))
    if row["outcome"] == CAPPED:
        return f"> {time}"
    outcome = "" if row["outcome"] == RIGHT else row["outcome"]
    remark = f"{outcome} {row['note']}".strip()
    return f"{time} ({remark})" if remark else time


def _comparison(row: Row) -> str:
    """What a row with a target shows to users. The target itself stays in the CSV report."""
    if not row["target"]:
        return f"peak memory {row['peak_mb']} MB"
    ratio = float(row["ratio"])
    if ratio < 1:
        return f"{1 / ratio:.2g} times the time of {row['method']}"
    over = "over " if row["outcome"] == CAPPED else ""
    return f"{over}{float(f'{ratio:.3g}'):g} times as fast as {row['method']}"


def markdown(header: Iterable[str], lines: Iterable[Iterable[str]]) -> str:
    names = list(header)
    return "\n".join(f"| {' | '.join(line)} |" for line in (names, ["---"] * len(names), *lines))


def _table(rows: list[Row]) -> str:
    methods = list(dict.fromkeys(row["method"] for row in rows))
    lines = []
    for work, group in groupby(rows, lambda row: row["work"]):
        own = {row["method"]: row for row in group}
        result = "; ".join(_comparison(row) for row in own.values() if row["met"])
        lines.append([work, *(_cell(own.get(method)) for method in methods), result])
    return markdown(["Work", *methods, "In comparison"], lines)


def put_table(name: str, table: str) -> None:
    """Replace what stands between this table's two markers in the docs."""
    pattern = rf"(<!-- table: {name} -->\n).*?(<!-- end -->)"
    text, found = re.subn(
        pattern, lambda m: f"{m[1]}{table}\n{m[2]}", PAGE.read_text(encoding="utf-8"), flags=re.S
    )
    if not found:
        raise SystemExit(f"{PAGE} has no marker for the table {name!r}")
    write_text(PAGE, text)


def publish(rows: list[Row]) -> None:
    """Replace the tables that these rows belong to, and keep the others."""
    tables: dict[str, list[Row]] = {}
    if REPORT.exists():
        with REPORT.open(newline="", encoding="utf-8") as file:
            stored = groupby(csv.DictReader(file), lambda row: row["table"])
            tables = {name: list(group) for name, group in stored}
    for name, group in groupby(rows, lambda row: row["table"]):
        tables[name] = list(group)
        put_table(name, _table(tables[name]))
    write_csv(REPORT, COLUMNS, (row for table in tables.values() for row in table))
