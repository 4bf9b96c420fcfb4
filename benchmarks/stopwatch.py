"""Runs a command and prints its exit code, wall seconds and peak bytes.

On Linux a child's peak memory is never below its parent's size, so this parent is a process of its own, and small.
"""

import os
import sys
import time

started = time.perf_counter()
silence = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[silence]), 0)
seconds = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
