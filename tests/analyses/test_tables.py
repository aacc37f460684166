import pandas as pd

from ehrdrift.tables import read_table, write_table


def test_names_come_back_unchanged_and_never_start_a_formula(tmp_path):
    names = ["=SUM(A1)", "@a", "+x", "-x", "-1", "'quoted", "NA", "007", "a,b", "<40"]
    write_table(pd.DataFrame({"level": names, "estimate": -0.5}), tmp_path / "table.csv")
    assert list(read_table(tmp_path / "table.csv").level) == names
    lines = (tmp_path / "table.csv").read_text().splitlines()[1:6]
    assert lines == ["'=SUM(A1),-0.5", "'@a,-0.5", "'+x,-0.5", "'-x,-0.5", "-1,-0.5"]
