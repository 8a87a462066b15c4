import sys
from importlib.metadata import version

import click
import pytest
from click.testing import CliRunner

import bdx_prep.cli
import bdx_train.cli
from bdx_prep.support.terminal import Commands, print_table


def test_a_table_aligns_wide_characters_and_keeps_control_codes_out(capsys):
    print_table(["file", "n"], [["轴承", 1], ["a\x1b[2J\nb", None]])
    assert capsys.readouterr().out.splitlines() == ["file      n", "─" * 11, "轴承      1", "a [2J b"]


def test_a_terminal_wraps_the_last_column(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "27")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["file", "note"], [["a", "one two three four five six"]])
    assert capsys.readouterr().out.splitlines()[2:] == ["a      one two three four", "       five six"]


def test_output_redirected_under_a_windows_code_page():
    @click.command()
    def show():
        print_table(["0→3", "n"], [["轴 ±", 1]])
        click.echo("轴")

    result = CliRunner(charset="cp1252").invoke(Commands(commands=[show]), ["show"], catch_exceptions=False)
    assert result.stdout.splitlines() == ["0->3       n", "-" * 12, "\\u8f74 ±   1", "\\u8f74"]


@pytest.mark.parametrize("command", [bdx_prep.cli.main, bdx_train.cli.main])
def test_version(command):
    assert CliRunner().invoke(command, ["--version"]).stdout == f"bdx {version('bdx')}\n"
