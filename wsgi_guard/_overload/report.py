"""The figures of an overload, for the log, `wsgi-guard status`, `top` and the metrics."""

import logging
from collections import Counter
from typing import Any

from wsgi_guard._config.rates import SECOND
from wsgi_guard._overload import shared
from wsgi_guard._overload.costs import Costs
from wsgi_guard._overload.load import Load
from wsgi_guard._overload.settings import DEFAULT_WAIT
from wsgi_guard._store.in_flight import open_in_flight
from wsgi_guard._store.table import Table

log = logging.getLogger("wsgi_guard")

_HOLDERS = ("unknown", "bought", "granted")


def figures(table: Table, paths: int = 10) -> dict[str, Any] | None:
    """Return None if no request has come through a Guard with `overload`."""
    fields = table.fields
    if not fields.get(shared.SAMPLED_AT):
        return None
    open_in_flight(table).sweep()
    load = _load(table)
    # Only a request ends an overload. If none is taken though a thread is free, none is coming.
    silence = table.clock.read() - fields.get(shared.SAMPLED_AT)
    current = silence < shared.SILENCE or load.in_flight >= load.threads
    return {
        "active": bool(fields.get(shared.BEGAN_AT)) and current,
        "wait": fields.get(shared.WAIT) / SECOND if current else 0.0,
        "busy": load.in_flight,
        "processes": load.processes,
        "threads": load.threads,
        "workers": load.threads,
        "overloads": fields.get(shared.OVERLOADS),
        "shed": _shed(table),
        "paths": costliest(table, paths),
    }


def _load(table: Table) -> Load:
    load = Load(table, open_in_flight(table).workers, DEFAULT_WAIT, 1)
    load.measure(0)
    return load


def _shed(table: Table) -> dict[str, int]:
    return {holder: table.fields.get(shared.SHED + n) for n, holder in enumerate(_HOLDERS)}


def costliest(table: Table, count: int) -> list[dict[str, Any]]:
    """Return the kinds of path that flood the host now, then those shed most, then the slowest.

    No two share a name.
    """
    rows: dict[str, dict[str, Any]] = {}
    floods: Counter[str] = Counter()
    kinds = Costs(table, open_in_flight(table), _load(table).slow).labelled(table.clock.read())
    for label, cost, cpu, demand, shed in sorted(kinds, key=lambda kind: kind[1]):
        shed += rows.get(label, {}).get("shed", 0)
        seconds, cpu_seconds = cost / SECOND, cpu / SECOND
        rows[label] = {"path": label, "seconds": seconds, "cpu_seconds": cpu_seconds, "shed": shed}
        if demand > cost:
            floods[label] += demand * cost
    return sorted(
        rows.values(), key=lambda row: (-floods[row["path"]], -row["shed"], -row["seconds"])
    )[:count]


def log_change(table: Table, waiting: int, dry_run: bool) -> None:
    """Log that an overload has just begun or ended. This takes no lock."""
    load, began = _load(table), table.fields.get(shared.BEGAN_AT)
    fields: dict[str, object] = {
        "wait": f"{table.fields.get(shared.WAIT) / SECOND:.2f}s",
        "busy": f"{load.in_flight}/{load.threads}",
    }
    if not began:
        shed = sum(_shed(table).values()) - table.fields.get(shared.SHED_BEFORE)
        fields["would_shed" if dry_run else "shed"] = shed
    elif waiting > 0:
        fields["waiting"] = waiting
    paths = [f"{row['path']} {row['seconds']:.3f}s" for row in costliest(table, 3)]
    fields["costliest"] = f'"{", ".join(paths)}"'
    words = " ".join(f"{name}={value}" for name, value in fields.items())
    verb = "ended" if not began else "began, would shed" if dry_run else "began"
    log.warning("overload %s %s", verb, words, extra={"wsgi_guard": fields})
