"""CPU time and memory of a process, from /proc."""

import re
from pathlib import Path


def read_cpu_time_s(pid: int) -> float:
    """Return the total over all threads, with nanosecond resolution."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def read_memory_mb(pid: int, field: str = "VmRSS") -> float:
    """Return resident memory, with shared libraries unless `field` is RssAnon; 0 after exit."""
    resident = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(resident[1]) / 1024 if resident else 0.0
