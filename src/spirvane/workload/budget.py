"""A cap on the memory of a run. Each part says what it will need before it takes it."""

from __future__ import annotations

from spirvane.errors import Unsupported, UsageError

MEMORY_LIMIT = 1024  # In MiB.


class Budget:
    def __init__(self, megabytes: int = MEMORY_LIMIT) -> None:
        if not isinstance(megabytes, int) or megabytes < 1:
            raise UsageError(f"memory_limit must be a whole number of MiB above 0, found {megabytes!r}")
        self._megabytes = megabytes
        self.left = megabytes << 20

    def take(self, size: int, purpose: str) -> None:
        self.require(size, purpose)
        self.left -= size

    def require(self, size: int, purpose: str) -> None:
        """For memory that is soon free again."""
        if size > self.left:
            place = f"{purpose} would take it past the limit of {self._megabytes} MiB"
            raise Unsupported("a run that needs this much memory", place, "`run --memory-limit` raises it")

    def give_back(self, size: int) -> None:
        self.left += size
