"""Which period an answer is about."""

import pandas as pd


def headline(judged: pd.DataFrame) -> pd.Series:
    """One metric's last verdict, unless that is unclear in a period that is cut short."""
    last = judged.iloc[-1]
    is_stub = len(judged) > 1 and not last.full and last.verdict == "unclear"
    return judged.iloc[-2] if is_stub else last
