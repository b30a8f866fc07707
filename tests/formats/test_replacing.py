"""A command replaces only what netstore wrote, unless it is forced."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import netstore


@pytest.mark.parametrize(
    "words",
    [
        ("export", "in.csv", "x.hif"),
        ("sample", "edges", "in.csv", "--size", 1, "-o", "x.csv"),
        ("describe", "in.csv", "--plot", "x.svg"),
    ],
)
def test_someones_file_is_kept_and_a_rerun_works(cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("a,b\nb,c\n")
    (output := Path(words[-1])).write_text("precious")
    assert "--force" in cli(*words, fails=True)
    assert output.read_text() == "precious"
    cli(*words, "--force")
    cli(*words)
    output.write_text(output.read_text() + "edited")
    assert "--force" in cli(*words, fails=True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_with_a_manifest_is_known_without_a_note(tmp_path, suffix):
    (tmp_path / "here").mkdir()
    netstore.write(netstore.read([("a", "b")]), tmp_path / f"here/x.{suffix}")
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    netstore.write(netstore.read([("c", "d")]), tmp_path / f"there/x.{suffix}")
    assert netstore.read(tmp_path / f"there/x.{suffix}").vertices.names.to_list() == ["c", "d"]


def test_the_next_write_tidies_after_one_that_was_killed(tmp_path):
    script = (
        "import os, pathlib, sys\nfrom netstore.core.outputs import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])): os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "x.parquet"], check=False)
    assert len(list(tmp_path.iterdir())) == 1
    netstore.write(netstore.read([("a", "b")]), tmp_path / "x.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["x.parquet"]
