"""The slips in a strptime pattern that would give wrong times instead of an error."""

import re

KNOWN = set("aAbBcdfgGhHIjmMnpSTuUVwWxXyYzZ%")


def pattern_fault(pattern: str) -> str | None:
    codes = set(re.findall(r"%-?(.?)", pattern))
    if unknown := codes - KNOWN:
        return f"holds the unknown code %{min(unknown)}"
    if codes.isdisjoint("yYGcx"):
        return "has no year: %Y, or %y for two digits"
    if "M" in codes and codes.isdisjoint("HI"):
        return "has minutes, %M, but no hours. The month is %m"
    if re.search(r"%[HI]:%m", pattern):
        return "has the month, %m, after the hours. Minutes are %M"
    if "d" in codes and codes.isdisjoint("mbBh"):
        return "has a day but no month: %m, or %b for its name"
    if "I" in codes and "p" not in codes:
        return "has the hour up to 12, %I, but no AM or PM, %p. The hour up to 24 is %H"
    return None
