"""Read and write whole files. The path "-" is standard input or output."""

import os
import sys

from spirvane.errors import Unsupported

MAX_FILE_BYTES = 1 << 28


def read_file(path: str | os.PathLike[str]) -> bytes:
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe.
        data = b"" if size > MAX_FILE_BYTES else file.read(size + 1 if size else MAX_FILE_BYTES + 1)
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise Unsupported("a file this large", f"the limit is {MAX_FILE_BYTES >> 20} MiB")
    return data


def decode_text(data: bytes) -> str:
    """Bytes that are not UTF-8 survive as lone surrogates, which `write_file` turns back."""
    return data.decode("utf-8-sig", "surrogateescape")


def write_file(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Whatever goes wrong, a file is either whole or as it was before."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe cannot be replaced.
        with open(path, "wb") as file:
            file.write(data)
    else:
        _replace_file(os.fspath(path), data)


def _replace_file(path: str, data: bytes) -> None:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".spirvane-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb") as file:
            file.write(data)
        if os.path.exists(target):
            os.chmod(draft, os.stat(target).st_mode)
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
