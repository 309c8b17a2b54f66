"""Find the modules in folders. Whatever might be one, and is passed over, is named."""

import os
import sys
from collections import deque

from spirvane.cli import launchers
from spirvane.errors import UsageError
from spirvane.files import is_stream, is_within


class Task:
    def __init__(self, path: str, relative: str, folder: str | None = None) -> None:
        self.path = path
        self.relative = relative
        self.folder = folder  # That it was found in, unless the user named the file itself.
        self.output = "-"


class Search:
    def __init__(self, suffixes: tuple[str, ...], stays_inside: bool) -> None:
        """Links are followed. With `stays_inside`, only those that do not lead out of the folder."""
        self.visited: set[str] = set()  # The real path of each folder.
        self._suffixes = suffixes
        self._stays_inside = stays_inside

    def tasks(self, path: str) -> list[Task]:
        if path == "-" or not os.path.isdir(path):
            return [Task(path, os.path.basename(path))]
        found = self._files(path)
        if not found and launchers.program is None:
            raise UsageError(f"the folder {path} has no {' or '.join(self._suffixes)} files")
        return [Task(file, os.path.relpath(file, path), path) for file in sorted(found)]

    def _files(self, root: str) -> list[str]:
        found, pending, seen = [], deque([root]), dict[str, str]()
        while pending:
            folder = pending.pop()
            if (first := seen.setdefault(os.path.realpath(folder), folder)) != folder:
                _skip(folder, f"it is the same folder as {first}")
                continue
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError:
                found.append(folder)  # Reading it fails again, and so counts among the failures.
                continue
            for entry in entries:
                path, is_link = entry.path, entry.is_symlink()
                is_folder, is_wanted = os.path.isdir(path), entry.name.lower().endswith(self._suffixes)
                if is_link and self._stays_inside and (is_folder or is_wanted) and not is_within(path, root):
                    _skip(path, f"it leads out of {root}; to use it, name it on the command line")
                elif is_folder:  # Links wait until last, so that a folder goes by its own name.
                    (pending.appendleft if is_link else pending.append)(path)
                elif is_wanted and is_stream(path):
                    _skip(path, "it is not an ordinary file")
                elif is_wanted:
                    found.append(path)
                elif is_link and not os.path.exists(path):
                    _skip(path, "it is a link to nothing")
        self.visited.update(seen)
        return found


def _skip(path: str, reason: str) -> None:
    print(f"{path}: warning: skipped, because {reason}", file=sys.stderr)
