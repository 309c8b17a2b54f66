"""Worker processes for a batch. They end with the command, however that ends."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.process import BaseProcess
from typing import TypeVar

from spirvane.cli.streams import GuardedStreams
from spirvane.errors import SpirvError
from spirvane.grammar.api import load_grammar
from spirvane.grammar.lookup import LOADED_FOLDERS
from spirvane.processes import signal_on_close

Item = TypeVar("Item")
Result = TypeVar("Result")
_SAFE_PATH = "PYTHONSAFEPATH"
_MOST_WORKERS = 61 if sys.platform == "win32" else sys.maxsize  # Windows cannot wait for more.


def map_in_processes(function: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    # Where a worker is not forked, it is a new Python, which would import from the working folder.
    was_safe = os.environ.get(_SAFE_PATH, "")
    os.environ[_SAFE_PATH] = "1"
    count = min(jobs, len(items), _MOST_WORKERS)
    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(LOADED_FOLDERS,))
    try:
        yield from pool.map(function, items, chunksize=max(1, min(32, len(items) // (8 * jobs))))
    except BrokenExecutor:
        raise SpirvError("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        os.environ[_SAFE_PATH] = was_safe
        pool.shutdown(cancel_futures=True)


def _start_worker(grammars: list[str]) -> None:
    """It ignores Ctrl-C and finishes the files in hand, so that the user sees no tracebacks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    GuardedStreams().__enter__()
    for folder in grammars:  # Unless it was forked, and has them already.
        load_grammar(folder)
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        signal_on_close(parent.sentinel, os.getpid(), signal.SIGTERM)
    else:  # A thread is second best: it has to wait until compiled code lets go of the interpreter.
        threading.Thread(target=_follow, args=[parent], daemon=True).start()


def _follow(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)
