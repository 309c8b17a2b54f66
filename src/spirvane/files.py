"""Read and write whole files. The path "-" is standard input or output."""

import errno
import os
import sys

from spirvane.errors import Unsupported, UsageError
from spirvane.terminal import printable_lines

MAX_FILE_BYTES = 1 << 28
_MOST_LINKS = 40  # In a chain.

Identity = tuple[int, int]  # A file's device and number, which all its names share.

# While a command runs: the name of each file that it has read, wherever that name came from.
files_read: dict[Identity, str] | None = None


def identity(path: str | os.PathLike[str]) -> Identity | None:
    """None if there is no such file."""
    try:
        status = os.fstat(sys.stdin.fileno()) if path == "-" and sys.stdin else os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Once all links are followed. The path need not exist."""
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(os.path.realpath(folder), ""))


def confined(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str:
    """For a path that a folder from elsewhere supplies: it must not lead out of that, nor to a device or a pipe."""
    if not is_within(path, folder):
        raise UsageError(f"{path} leads out of the folder {os.fspath(folder) or os.curdir}")
    if is_stream(path):
        raise UsageError(f"{path} is not an ordinary file")
    return os.fspath(path)


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it can only be written through, and not replaced: a device, a pipe or an open descriptor."""
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return path == "-" or is_special or _descriptor(os.fspath(path)) is not None


def _descriptor(path: str) -> int | None:
    """The number that a name such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd") and os.path.lexists(path):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def read_file(path: str | os.PathLike[str]) -> bytes:
    if path == "-" and sys.stdin is None:
        raise OSError(errno.EBADF, "standard input is closed")
    with open(sys.stdin.fileno() if path == "-" else path, "rb", buffering=0, closefd=path != "-") as file:
        status = os.fstat(file.fileno())  # A pipe has the size 0.
        if files_read is not None:
            files_read[status.st_dev, status.st_ino] = os.fspath(path)
        parts, size = list[bytes](), 0
        while max(size, status.st_size) <= MAX_FILE_BYTES:
            part = file.read(max(status.st_size - size, 1 << 16))
            if part is None:
                _wait([file.fileno()], [])
            elif not part:
                return b"".join(parts)
            else:
                parts.append(part)
                size += len(part)
    raise Unsupported("a file this large", f"the limit is {MAX_FILE_BYTES >> 20} MiB")


def decode_text(data: bytes) -> str:
    """Bytes that are not UTF-8 survive as lone surrogates, which `write_file` turns back."""
    return data.decode("utf-8-sig", "surrogateescape")


def encode_text(content: bytes | str) -> bytes:
    return content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content


def write_file(path: str | os.PathLike[str], content: bytes | str, is_coloured: bool = False) -> None:
    """Whatever goes wrong, a file is either whole or as it was before.

    A terminal gets only printable text, unless the caller has seen to that and then coloured it.
    """
    data = encode_text(content)

    def suited(is_terminal: bool) -> bytes:
        return encode_text(printable_lines(decode_text(data))) if is_terminal and not is_coloured else data

    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(suited(sys.stdout.isatty()))
        sys.stdout.buffer.flush()
    elif is_stream(path):
        descriptor = _descriptor(os.fspath(path))  # Opening it anew would empty a file that is being added to.
        with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as file:
            write_whole(file.fileno(), suited(file.isatty()))
    elif os.fspath(path).endswith(("/", os.sep)):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    else:
        _replace_file(os.fspath(path), data)


def write_whole(descriptor: int, data: bytes | memoryview) -> None:
    """A pipe may take only a part at a time, and one that does not block may take none."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            _wait([], [descriptor])


def _wait(to_read: list[int], to_write: list[int]) -> None:
    import select

    select.select(to_read, to_write, [])


def _replace_file(path: str, data: bytes) -> None:
    import signal

    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".spirvane-{os.urandom(6).hex()}")
    # SIGTERM waits for a moment, because it would leave the draft behind.
    if sys.platform != "win32":
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        with open(draft, "xb") as file:
            file.write(data)
        if sys.platform != "win32" and os.path.exists(target):  # There, a read-only draft could not be removed.
            os.chmod(draft, os.stat(target).st_mode)
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
