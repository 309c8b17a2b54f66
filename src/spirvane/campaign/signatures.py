"""Reduce a failure's log to a line that is the same for every case of one bug."""

from __future__ import annotations

import re

_LONGEST = 240
_ENDING = re.compile(r"exit status \d+|killed by .*")
_TELLING = re.compile(r"error|assert|panic|fatal|abort|unreachable|exception|fail|invalid|unsupported", re.IGNORECASE)
_PYTHON_FRAME = re.compile(r'File "(?:.*[/\\])?(.*?)", line \d+, in (.*)')
# What differs from one case to the next. A place in a compiler's source, such as fold.cpp:120, stays.
_NOISE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\x1b\[[\d;]*m", ""),
        (r"(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.+@~-]+)*[/\\](?=[\w.])", ""),
        (r"(?:\d+\[)?%\w+\]?", "%ID"),
        (r"(?<!\w)'\w*'", "NAME"),
        (r"\b0x[\da-fA-F]+\b", "N"),
        (r"(?<!\.[ch]:)(?<!\.(?:cc|rs):)(?<!\.[ch]pp:)(?<![A-Za-z\d])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", "N"),
        (r"\s+", " "),
    )
]


def signature(log: str) -> str:
    """How the process ended, if the log starts with that, and the line that tells most of why."""
    lines = [line.strip() for line in log.splitlines() if line.strip() and not line.startswith("warning:")]
    ending = [lines.pop(0)] if lines and _ENDING.fullmatch(lines[0]) else []
    cause = _cause(lines)
    for pattern, replacement in _NOISE:
        cause = pattern.sub(replacement, cause)
    return ": ".join(part for part in [*ending, cause] if part)[:_LONGEST]


def _cause(lines: list[str]) -> str:
    frames = [(at, found) for at, line in enumerate(lines) if (found := _PYTHON_FRAME.match(line))]
    if frames:
        at, frame = frames[-1]
        raised = next((line for line in lines[at + 1 :] if re.match(r"[\w.]+(:|$)", line)), lines[-1])
        return f"{raised} in {frame[2]} of {frame[1]}"
    if "Caused by:" in lines:  # Rust's chain of errors, which ends with the most exact one.
        return next((line for line in lines if "parsing error" in line), lines[-1])
    at = next((at for at, line in enumerate(lines) if _TELLING.search(line)), len(lines) - 1)
    # A line that ends in a colon, as Rust's panics do, only introduces the next.
    return " ".join(lines[at : at + 2]) if lines and lines[at].endswith(":") else "".join(lines[at : at + 1])
