"""The encodings that a text file may have. Apart, so that `ehrdrift --help` imports little."""

from typing import Literal

Encoding = Literal["utf-8", "utf-16", "latin-1", "windows-1252"]
