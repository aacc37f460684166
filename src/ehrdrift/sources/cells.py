"""What a cell means as text, a code or a number, however its file stores it."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ehrdrift.sources.spellings import THOUSANDS_MARKS, TRUTH, grouped
from ehrdrift.study.file_formats import FileFormat

EMPTY = ("", "NULL", "\\N")
ALWAYS_MISSING = (*EMPTY, "NA", "N/A", "n/a", "#N/A", "null", "NaN", "nan")
PADDING = " \0\t\n\r\u200b\ufeff"
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
R_INTEGER = r"\d(\.\d{1,3})?e\+(0[5-9]|1[0-4])"  # R writes 100000 as 1e+05, which is shorter
LARGEST = 1e38  # about what single precision holds

Values = tuple[pa.Array, pa.Array]
"""Numbers, and the text of the cells that are not plainly one."""


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False)


def where(condition: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(condition, cells, pa.scalar(None, cells.type))


def among(cells: pa.Array, choices: Iterable[object]) -> pa.Array:
    return pc.is_in(cells, pa.array(list(choices), cells.type))


def rewritten(text: pa.Array, chosen: pa.Array, rule: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """The text, with a slow rule applied to the chosen cells alone."""
    chosen = chosen.fill_null(False)
    if not chosen.true_count:
        return text
    return pc.replace_with_mask(text, chosen, rule(text.filter(chosen)))


def written(cells: pa.Array) -> pa.Array:
    """Cells of any type, as the text that a CSV file would hold."""
    if pa.types.is_floating(cells.type):
        # Past this size a float has lost digits, and its exponent then gets it refused as an id.
        exact = 2**24 if cells.type == pa.float32() else 2**53
        whole = pc.and_(pc.equal(pc.trunc(cells), cells), pc.less(pc.abs(cells), float(exact)))
        digits = where(whole, cells).cast(pa.int64()).cast(pa.string())
        text = pc.coalesce(pc.binary_join_element_wise(digits, ".0", ""), cells.cast(pa.string()))
        return rewritten(
            text,
            pc.greater_equal(pc.abs(cells), float(exact)),
            lambda large: pa.array(f"{float(each):.16E}" for each in large.to_pylist()),
        )
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return pa.array(cells.to_pandas().astype("string")).cast(pa.string())
    if pa.types.is_decimal(cells.type):  # Arrow writes a zero with many places as 0E-10
        return pc.replace_substring_regex(cells.cast(pa.string()), r"^0\.?E-\d+$", "0")
    return cells.cast(pa.string())


def tidied(text: pa.Array) -> pa.Array:
    """Without padding, and with plain spaces and composed accents."""

    def composed(accented: pa.Array) -> pa.Array:
        spaced = pc.replace_substring_regex(accented, r"\p{Zs}", " ")
        return pa.array(unicodedata.normalize("NFC", each) for each in spaced.to_pylist())

    text = rewritten(text, pc.invert(pc.string_is_ascii(text)), composed)
    # A CSV parser leaves the quotes on a cell that follows its separator after a space.
    unquoted = partial(pc.replace_substring_regex, pattern='^ +"(.*)" *$', replacement=r"\1")
    return pc.utf8_trim(rewritten(text, pc.starts_with(text, " "), unquoted), PADDING)


def _whole(text: pa.Array, digits: str = r"-?\d+") -> pa.Array:
    """Whole numbers without the `.0` that pandas gives them, or the exponent that R does."""

    def in_full(short: pa.Array) -> pa.Array:
        exact = where(matches(short, R_INTEGER), short).cast(pa.float64()).cast(pa.int64())
        return pc.coalesce(exact.cast(pa.string()), short)

    plain = partial(
        pc.replace_substring_regex, pattern=rf"^({digits})(\.0+|,00?)$", replacement=r"\1"
    )
    text = rewritten(text, pc.ends_with(text, "0"), plain)
    return rewritten(text, pc.match_substring(text, "e+"), in_full)


def _is_missing(text: pa.Array, style: FileFormat) -> pa.Array:
    # Categories ignore case, so the study's own words must too.
    named = among(pc.utf8_lower(text), map(str.lower, style.missing))
    return pc.or_(among(text, ALWAYS_MISSING), named)


def _is_missing_number(numbers: pa.Array, style: FileFormat) -> pa.Array:
    texts = (text.replace(style.decimal or ".", ".") for text in style.missing)
    return among(numbers, (float(text) for text in texts if re.fullmatch(NUMBER, text)))


def _has_leading_zero(text: pa.Array) -> pa.Array:
    zeros = pc.starts_with(text, "0").fill_null(False)
    return rewritten(zeros, zeros, lambda _: matches(text.filter(zeros), r"0\d.*"))


def _with_point(text: pa.Array, style: FileFormat) -> pa.Array:
    """Each number with a decimal point and no thousands marks, and null for any other text."""
    if mark := style.thousands:
        bare = partial(pc.replace_substring_regex, pattern=THOUSANDS_MARKS[mark], replacement="")
        text = rewritten(text, matches(text, grouped(mark, style.decimal or ".")), bare)
    if style.decimal == ",":
        # There 1.234 may be a thousand times as large as it looks, so it is no number.
        text = where(pc.invert(pc.match_substring(text, ".")), pc.replace_substring(text, ",", "."))
    return where(matches(text, NUMBER), text)


def texts(cells: pa.Array, style: FileFormat) -> pa.Array:
    """Ids, labels and categories, or null where they are missing."""
    distinct = pc.dictionary_encode(cells)
    text = _whole(tidied(written(distinct.dictionary)))
    missing = _is_missing(text, style)
    if style.missing or style.thousands or style.decimal == ",":
        number = _with_point(text, style)
        named = _is_missing_number(number.cast(pa.float64()), style)
        missing = pc.or_(missing, pc.and_not(named, _has_leading_zero(text)))
        text = _whole(pc.coalesce(number, text))
    return where(pc.invert(missing), text).take(distinct.indices)


def codes(cells: pa.Array, style: FileFormat | None = None) -> pa.Array:
    """Codes keep their zeros. Without a `style` they are never missing, as NA can be sodium."""
    distinct = pc.dictionary_encode(cells)
    text = _whole(tidied(written(distinct.dictionary)), digits=r"-?[1-9]\d{3,}")
    missing = _is_missing(_whole(text), style) if style else among(text, EMPTY)
    return where(pc.invert(missing), text).take(distinct.indices)


def values(cells: pa.Array, style: FileFormat) -> Values:
    """Each cell's number, and its text where that says more: a word, 007, or an id of 16 digits."""
    if cells.type == pa.float32() or pa.types.is_decimal(cells.type):
        # Through text, so that 36.6 does not become 36.599998.
        cells, style = cells.cast(pa.string()), style.with_decimal_point
    if cells.type == pa.float64() or pa.types.is_integer(cells.type):
        numbers, words = cells.cast(pa.float64(), safe=False), pa.nulls(len(cells), pa.string())
    else:
        numbers, words = _parsed(written(cells), style)
    if pc.less(size := pc.abs(numbers), 2.0**53).false_count:  # NaN too
        large = pc.greater_equal(size, 2.0**53)
        words = pc.coalesce(words, where(large, tidied(cells.cast(pa.string()))))
        numbers = where(pc.less(size, LARGEST), numbers)
    if style.missing and (named := _is_missing_number(numbers, style)).true_count:
        numbers, words = where(pc.invert(named), numbers), where(pc.invert(named), words)
    return numbers, words


def _parsed(text: pa.Array, style: FileFormat) -> Values:
    if style.decimal != ",":
        with suppress(pa.ArrowInvalid):  # most columns hold nothing but plain numbers
            text[:20].cast(pa.float64())  # a cast that fails is slow, so words are met early
            return text.cast(pa.float64()), where(_has_leading_zero(text), text)
    distinct = pc.dictionary_encode(text)
    text = tidied(distinct.dictionary)
    text = where(pc.invert(_is_missing(text, style)), text)
    truth = pa.array(TRUTH.values()).take(pc.index_in(pc.ascii_lower(text), pa.array(TRUTH)))
    numbers = pc.coalesce(_with_point(text, style), truth).cast(pa.float64())
    words = where(pc.or_(numbers.is_null(), _has_leading_zero(text)), text)
    return numbers.take(distinct.indices), words.take(distinct.indices)


def integers(cells: pa.Array, style: FileFormat) -> Values:
    """Each cell's whole number, to its last digit, and the text of any cell that holds none."""
    if not style.missing and (pa.types.is_string(cells.type) or pa.types.is_integer(cells.type)):
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(pa.int64())
            return cells.cast(pa.int64()), pa.nulls(len(cells), pa.string())
    text = texts(cells, style)
    whole = where(matches(text, r"-?\d{1,20}"), text).cast(pa.decimal128(20))
    fits = pc.less(pc.abs(whole), pa.scalar(2**63, whole.type))
    return where(fits, whole).cast(pa.int64()), text
