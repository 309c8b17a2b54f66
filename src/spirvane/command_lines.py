"""Command lines as this system writes them. On Windows a backslash is part of a path, and no shell expands `*`."""

import re
import sys

_PLAIN = re.compile(r"[\w./\\:=+-]+")


def split_command(line: str) -> list[str]:
    """May raise ValueError."""
    if sys.platform != "win32":
        import shlex

        return shlex.split(line)
    import ctypes

    count, split = ctypes.c_int(), ctypes.WinDLL("shell32").CommandLineToArgvW
    split.restype = ctypes.POINTER(ctypes.c_wchar_p)
    found = split(f"program {line}", ctypes.byref(count))  # The first word has rules of its own.
    words = list(found[1 : count.value])
    ctypes.windll.kernel32.LocalFree(found)
    return words


def join_command(words: list[str]) -> str:
    if sys.platform != "win32":
        import shlex

        return shlex.join(words)
    return " ".join(word if _PLAIN.fullmatch(word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    """Unlike subprocess.list2cmdline, also for words that only a shell would act on, such as `a&b`."""
    return '"' + re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + (found[2] and '\\"'), word) + '"'


def expand_wildcards(arguments: list[str]) -> list[str]:
    """As a Unix shell does, and with `**` for any depth. A pattern that matches nothing stays."""
    import glob

    def matches(word: str) -> list[str]:
        is_pattern = ("*" in word or "?" in word) and not word.startswith("-")
        return sorted(glob.glob(word.replace("[", "[[]"), recursive=True)) if is_pattern else []

    return [each for word in arguments for each in matches(word) or [word]]
