"""Text from a module or a file must not drive the terminal that shows it."""


def printable(text: str) -> str:
    """With "?" for each control character, mark of direction or byte that is not UTF-8, so that columns stay."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else "?" for letter in text)


def printable_lines(text: str) -> str:
    """As `printable`, but line breaks and tabs stay."""
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)
