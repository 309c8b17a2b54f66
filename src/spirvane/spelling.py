"""Suggest what a misspelt name was meant to be."""

from collections.abc import Iterable


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message: "; did you mean X?", or nothing if no choice is close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:100].lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else ""


def abridged(names: list[str]) -> str:
    """As in "A and B", or "A, B and 5 more"."""
    shown = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)
