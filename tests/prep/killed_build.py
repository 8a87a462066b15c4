"""For each number N on stdin, rebuild ./store.zarr in a child that gets SIGKILL at its Nth change to the disk.

Prints the child's exit code, or the number of changes where it got to the end. Children are forked, which spares
each the imports.
"""

import itertools
import os
import signal
import sys
import tempfile

from bdx_prep import build
from bdx_prep.store.shards import Sharded


def rebuild(fatal):
    changes, append = itertools.count(1), Sharded.append

    def count(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "block")) and next(changes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    Sharded.append = lambda *arguments: count("block", ()) or append(*arguments)
    sys.addaudithook(count)
    build("pump", out="store.zarr", overwrite=True, workers=2)
    print(next(changes) - 1, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        build("pump", out=folder, max_windows=1)
    for line in sys.stdin:
        if not (child := os.fork()):
            rebuild(int(line))
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(code, flush=True)
