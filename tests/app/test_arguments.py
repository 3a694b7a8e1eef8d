"""Repeated flags, the help, and the arguments that platforms add."""

import re
import runpy
import shlex
import sys

import pytest

from spark_nb import InputError
from spark_nb.app import arguments
from spark_nb.app.commands import COMMANDS
from spark_nb.app.glue import drop_glue_arguments
from tests.helpers import ROOT

SCORE = ["score", "--input", "in", "--model", "m", "--output", "out"]


def parse(*argv):
    return arguments.parse(list(map(str, argv)), COMMANDS)


def test_repeated_filters_and_lists_add_up():
    args = parse(*SCORE, "--where", "a OR b", "--where", "c", "--keep", "x", "--keep", "y", "z")
    assert (args.where, args.keep) == ("(a OR b) AND (c)", ["x", "y", "z"])


def test_stop_words_may_be_separated_by_commas():
    args = parse("train", "--input", "in", "--model", "m", "--stop-words", "english,prize", "the,", "a", "1,000", ",")
    assert arguments.given_settings(args)["stop_words"] == ["english", "prize", "the", "a", "1,000", ","]


def test_a_repeated_partition_key_keeps_its_values_in_order(tmp_path):
    assert parse(*SCORE, "--partition", "day=2", "--partition", "day=1").partition == {"day": ["2", "1"]}
    (tmp_path / "job.toml").write_text('where = ["a", "b"]\n[partition]\nday = "old"\nregion = ["eu", "us"]')
    args = parse(*SCORE, "--config", tmp_path / "job.toml", "--partition", "day=2", "--partition", "DAY=1")
    assert (args.partition, args.where) == ({"day": ["2", "1"], "region": ["eu", "us"]}, "(a) AND (b)")


@pytest.mark.parametrize(
    "more",
    [
        "--input other",
        "--model=other",
        "--top-k 1 --top-k 2",
        "--priors uniform --priors a=1",
        "--config a --config b",
        "--conf spark.a=1 --conf spark.a=2",
        "--read-option sep=; --read-option SEP=,",
    ],
)
def test_any_other_repeat_is_refused(more):
    with pytest.raises(InputError, match=r"twice|two values"):
        parse(*SCORE, *more.split())


def test_a_config_cannot_repeat_a_key_in_another_spelling(tmp_path):
    (tmp_path / "job.toml").write_text("top-k = 1\ntop_k = 2")
    with pytest.raises(InputError, match="twice"):
        parse(*SCORE, "--config", tmp_path / "job.toml")


def test_derived_columns_can_be_a_table_of_the_config(tmp_path):
    (tmp_path / "job.toml").write_text('input = "in"\nmodel = "m"\n[derive]\nhour = "hour(sent)"\nbig = "a >= 1"')
    assert parse("train", "--config", tmp_path / "job.toml").derive == ["hour=hour(sent)", "big=a >= 1"]


def test_a_job_takes_glues_arguments_and_exits_only_on_failure(monkeypatch, model, capsys):
    glue = "true --job-bookmark-option job-bookmark-disable --JOB_ID j_1 --enable-metrics --JOB_RUN_ID jr_1"
    argv = ["inspect.py", *glue.split(), "--model", str(model), "--JOB_NAME", "nightly", "--TempDir=s3://b/t/"]
    monkeypatch.setattr(sys, "argv", argv)
    runpy.run_path(str(ROOT / "jobs" / "inspect.py"), run_name="__main__")
    assert "billing" in capsys.readouterr().out
    argv.append("--tpo=3")
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(ROOT / "jobs" / "inspect.py"), run_name="__main__")


def test_no_flag_of_ours_is_taken_for_glues():
    for command in COMMANDS.values():
        command.configure(parser := arguments.Parser())
        flags = [action.option_strings[0] for action in parser.options.values()]
        assert drop_glue_arguments(flags) == flags


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_is_grouped_fits_80_columns_and_ends_with_a_valid_example(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        parse(command, "--help")
    text = capsys.readouterr().out
    assert not re.search(r"^(other )?options:", text, re.MULTILINE), "give the new flag a group in app/help.py"
    assert max(map(len, text.splitlines())) <= 80
    program, *argv = shlex.split(text.partition("\nexample:\n")[2].replace("\\\n", "").partition(" > ")[0])
    assert (program, parse(*argv).command) == ("spark-nb", command)
