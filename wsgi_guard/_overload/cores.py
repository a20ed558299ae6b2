"""How many cores the workers may use, which in a container is often fewer than it sees."""

import contextlib
import os
import sys


def count_cores(quota_file: str = "/sys/fs/cgroup/cpu.max") -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError), open(quota_file) as file:  # "max" is no quota
        quota, period = map(int, file.read().split())
        cores = min(cores, max(round(quota / period), 1))
    return cores
