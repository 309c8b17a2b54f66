"""Write the files of a campaign's folder, and lose nothing that the user has made of them since the last time."""

from __future__ import annotations

import hashlib
import os
from itertools import count
from pathlib import Path

from spirvane.campaign.store import Store
from spirvane.files import confined, encode_text, read_file, write_file


class Keeper:
    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = folder
        self.moved: list[tuple[Path, Path]] = []  # Each edited file that had to make way, and where it is now.
        self._store = store
        self._written = store.written()

    def write(self, files: dict[str, bytes | str]) -> None:
        """By their paths in the folder. An edited file stays until there is something new to put in its place."""
        digests = {}
        for name, content in files.items():
            path, data = Path(confined(self.folder / name, self.folder)), encode_text(content)
            digests[name], before = _digest(data), self._written.get(name)
            if path.exists():
                present = _digest(read_file(path))
                if digests[name] in (present, before):
                    continue
                if present != before:
                    self._move_aside(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, data)
        self._store.note_written(digests)

    def _move_aside(self, path: Path) -> None:
        names = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
        self.moved.append((path, path.rename(next(name for name in names if not os.path.lexists(name)))))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
