import sys

from bdx_prep.terminal import print_table


def test_a_table_aligns_wide_characters_and_keeps_control_codes_out(capsys):
    print_table(["file", "n"], [["轴承", 1], ["a\x1b[2J\nb", None]])
    assert capsys.readouterr().out.splitlines() == ["file      n", "─" * 11, "轴承      1", "a [2J b"]


def test_a_terminal_wraps_the_last_column(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "27")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["file", "note"], [["a", "one two three four five six"]])
    assert capsys.readouterr().out.splitlines()[2:] == ["a      one two three four", "       five six"]
