"""A saved figure, as it goes into the page."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from PIL import Image

LONGEST_SIDE = 16_383  # pixels; WebP holds no more


@dataclass(frozen=True)
class Picture:
    file: Path
    caption: str
    """How to read it."""
    scale: float = 1

    @property
    def title(self) -> str:
        return self._text("Title")

    @property
    def alt(self) -> str:
        return f"{self.title}. {self._text('Description')}"

    def _text(self, key: str) -> str:
        with Image.open(self.file) as image:
            return str(image.info.get(key, ""))

    @cached_property
    def source(self) -> str:
        """With a palette, WebP takes a fifth of the PNG's bytes and keeps lines sharp."""
        with Image.open(self.file) as original:
            image = original.convert("RGB")
        if (scale := min(self.scale, LONGEST_SIDE / max(image.size))) < 1:
            size = (int(image.width * scale), int(image.height * scale))
            image = image.resize(size, Image.Resampling.BOX)
        packed = BytesIO()
        image.quantize(method=Image.Quantize.MAXCOVERAGE).save(
            packed, "webp", lossless=True, method=2, quality=30
        )
        return f"data:image/webp;base64,{b64encode(packed.getvalue()).decode()}"
