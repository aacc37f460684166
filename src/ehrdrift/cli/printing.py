"""Text for the terminal."""

import shutil
import textwrap
from collections.abc import Sequence

WIDEST = 100


def line_width() -> int:
    return min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)


def wrapped(text: str, indent: int) -> str:
    # A column's name could hold a code that the terminal would obey.
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    width, margin = line_width(), " " * indent
    return textwrap.fill(
        text, width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )


def some_of(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percentage(share: float) -> str:
    """Rounding never turns a few into none, or most into all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
