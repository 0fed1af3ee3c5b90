import subprocess
import sys

from typer.testing import CliRunner

from coopddm_lib.cli import app


def test_help_loads_no_heavy_library():
    code = "import sys, coopddm_lib.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "papermill", "nbformat", "sphinx"} & set(loaded)


def test_new_copies_the_sources_and_overwrites_nothing(tmp_path):
    assert CliRunner().invoke(app, ["new", str(tmp_path / "mine")]).exit_code == 0
    assert {path.name for path in (tmp_path / "mine").iterdir()} == {"_config.yml", "book", "notebooks"}
    (tmp_path / "mine/_config.yml").write_text("edited")
    again = CliRunner().invoke(app, ["new", str(tmp_path / "mine")])
    assert again.exit_code == 1
    assert "already exists" in again.output
    assert (tmp_path / "mine/_config.yml").read_text() == "edited"
