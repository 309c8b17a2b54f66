"""Keep Python's cycle collector out of a job, which allocates much and frees it all at the end."""

import gc


class PausedCollector:
    def __enter__(self) -> None:
        self._paused = gc.isenabled()
        if self._paused:
            gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._paused:
            gc.enable()
