"""A container's CPU quota, as cgroup v2 gives it."""

import os

import pytest

from wsgi_guard._overload.cores import count_cores


@pytest.mark.parametrize(
    ("quota", "cores"), [("max", 32), ("200000", 2), ("25000", 1), ("6400000", 32), (None, 32)]
)
def test_the_quota_bounds_the_cores(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(32))
    if quota:
        (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
    assert count_cores(str(tmp_path / "cpu.max")) == cores
