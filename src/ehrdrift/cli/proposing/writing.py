"""Lines of YAML for people to edit, in which any name from the data stays text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import yaml

DOUBT = "CHECK:"
NOT_TEXT = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
MOST_LISTED = 8


def quoted(text: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w./-]*", text, re.ASCII) and text.lower() not in NOT_TEXT:
        return text
    style = "'" if '"' in text and text.isprintable() else '"'
    return yaml.safe_dump(text, default_style=style, allow_unicode=True, width=math.inf).strip()


def flow(names: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, names))}]"


def mentioned(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(map(quoted, names[:MOST_LISTED])) + more


def doubted(line: str, doubt: str) -> str:
    return f"{line}  # {DOUBT} {doubt}" if doubt else line


def unaccented(text: str) -> str:
    """Only Latin letters lose their marks: in other scripts a mark can make another letter."""
    apart = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFC", re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", apart))


def as_name(text: str) -> str:
    """What can name a task or group, and so a folder."""
    name = re.sub(r"[\W_]+", "_", unaccented(text).lower()).strip("_")[:40].rstrip("_")
    return quoted(name if name not in ("", "figures", "simulated") else "outcome")
