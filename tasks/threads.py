"""How many threads a process should use."""

import os


def cores() -> int:
    """The cores that this process may run on."""
    return os.process_cpu_count() or 1
