"""What a release stored opens, whole, in this one. The samples in stored/ are never made again.

A new format gets a folder of its own: WSGI_GUARD_DIR=<empty folder> python <this file> <folder>
"""

import gzip
import json
import os
import sys
from pathlib import Path

import pytest
from calls import SECRET, App, Clock, call, statuses
from proofs import get_challenge, outcome, prove, solve
from samples import unpack

from wsgi_guard import Guard, ProofOfWork, Rule, keys

SAMPLES = sorted(Path(__file__).parent.glob("stored/*"))
PASS = "/v1/pow/challenge/pass"
COUNTED = [
    ("/gcra", {}),
    ("/gcra", {"peer": "2001:db8::1"}),
    ("/fixed", {}),
    ("/sliding", {}),
    ("/calendar", {}),
    ("/key", {"headers": {"X-Key": "ann"}}),
    ("/global", {}),
]


def build(clock):
    rules = [Rule("5/day", path=path, algorithm=path[1:]) for path in dict(COUNTED[:5])]
    rules += [
        Rule("5/day", path="/key", methods="GET", key=keys.header("X-Key")),
        Rule("5/day", path="/global", key="global", name="ceiling"),
        Rule("1/second", path="/ban", ban="1 hour"),
    ]
    work = ProofOfWork(SECRET, difficulty=8, path="/gated", passes="5/hour")
    return Guard(App(), rules=rules, proof_of_work=work, name="shop", capacity=200, clock=clock)


def store(folder):
    guard = build(Clock())
    for path, options in COUNTED:
        statuses(guard, 3, path, **options)
    statuses(guard, 2, "/ban")
    guard.ban("198.51.100.9", "1 hour")
    sold = call(guard, PASS, "POST", headers=prove(guard, PASS, "POST"))
    issued = {
        "challenge": get_challenge(guard),
        "spent": prove(guard, "/gated"),
        "pass": {"Cookie": sold.headers["Set-Cookie"].partition(";")[0]},
    }
    for headers in (issued["spent"], issued["pass"]):
        assert call(guard, "/gated", headers=headers).status == 200
    folder.mkdir(parents=True)
    (folder / "issued.json").write_text(json.dumps(issued, indent=2) + "\n")
    for path in Path(os.environ["WSGI_GUARD_DIR"]).glob("*/*"):
        (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_it_opens_whole(sample, table_dir, clock):
    unpack(sample, table_dir)
    issued = json.loads((sample / "issued.json").read_text())
    clock.advance(60)
    guard = build(clock)

    for path, options in COUNTED:
        assert statuses(guard, 3, path, **options) == [200, 200, 429], path
    for banned in (call(guard, "/ban"), call(guard, peer="198.51.100.9")):
        assert banned.headers["Retry-After"] == "3540"
    assert [(ban.client, ban.seconds_left) for ban in guard.bans()] == [("198.51.100.9", 3540)]
    assert outcome(call(guard, "/gated", headers=solve(issued["challenge"], "/gated"))) == 200
    assert outcome(call(guard, "/gated", headers=issued["spent"])) == (403, "replayed")
    assert statuses(guard, 5, "/gated", headers=issued["pass"]) == [200] * 4 + [428]


if __name__ == "__main__":
    store(Path(sys.argv[1]))
