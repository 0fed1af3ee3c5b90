import csv
import shlex
from pathlib import Path

import nbformat
import networkx as nx
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import coopddm_lib as cd
from coopddm_lib.cli import app
from coopddm_lib.publishing import BookError, report_page
from coopddm_lib.publishing.report_directory import STAGING_NAME, stage_outputs

HOSTILE = "<img src=x onerror=alert(1)>{{x}}=1+1 \"$a$' [b](c)"


def invoke_analyse(*arguments, payoffs="7,0,10,0"):
    return CliRunner().invoke(app, ["analyse", "--payoffs", payoffs, *map(str, arguments)])


def simulate_decisions(groups, size, rounds):
    network = nx.disjoint_union_all([nx.complete_graph(size)] * groups)
    games = cd.simulate(cd.published(lapse=0.01), cd.Design(cd.Game(7, 0, 10, 0), network, rounds))
    return games[["player", "round", "choice", "rt"]].assign(group=games["player"] // size)


def parse_report(directory):
    return BeautifulSoup((directory / "report.html").read_text("utf-8"), "html.parser").main


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(player, round, (player + round) % 2, 1.5 + round, 1) for player in (1, 2) for round in (1, 2, 3)]
    pd.DataFrame(rows, columns=["player", "round", "choice", "rt", "group"]).to_csv("mine.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "payoffs", "expected_message"),
    [
        (["mine.csv"], "7,0,10", "four numbers"),
        (["mine.csv"], "7,0,nan,0", "four numbers"),
        (["yours.csv"], "7,0,10,0", "no file yours.csv"),
        (["mine.csv", "--column", "subj"], "7,0,10,0", "ROLE=HEADER"),
        (["mine.csv", "--column", "player=subj"], "7,0,10,0", "no column 'subj'"),
        (["mine.csv", "--rt-unit", "ms"], "7,0,10,0", "in seconds"),
        (["mine.csv", "--time-limit", "0"], "7,0,10,0", "positive number"),
        (["mine.csv", "--out", "mine.csv"], "7,0,10,0", "is a file"),
        (["mine.csv", "--out", "mine.csv/report"], "7,0,10,0", "Cannot write to"),
        (["mine.csv", "--treatment", "arm", "-o", "a/b"], "7,0,10,0", "the column 'arm'"),
        (["mine.csv", "--formula", "v=last_share +* 2"], "7,0,10,0", "formula for v"),
        (["mine.csv", "--settings", "mine.csv"], "7,0,10,0", "'name: value' line"),
        ([], "7,0,10,0", "Give the data files"),
    ],
)
def test_bad_input_fails_before_any_notebook(
    arguments, payoffs, expected_message, working_directory, monkeypatch
):
    monkeypatch.delattr(report_page, "execute_notebook")
    result = invoke_analyse(*arguments, payoffs=payoffs)
    assert result.exit_code == 1
    assert expected_message in result.output
    assert list(working_directory.iterdir()) == [working_directory / "mine.csv"]


@pytest.fixture
def chapter_runs(monkeypatch):
    """Replace the chapter by a stub that writes two files, and collect the parameters of each run."""
    runs = []

    def write_stub_report(title, values, kernel, staging_directory, **_):
        runs.append({"title": title, **values})
        for name in "report.html", "players.csv" if values["model"] == "best" else "scores.csv":
            (staging_directory / name).write_text(f"run {len(runs)}")
        if values["seed"] == 13:
            raise BookError("interrupted")

    monkeypatch.setattr(report_page, "write_report_page", write_stub_report)
    return runs


def test_force_replaces_only_what_an_earlier_run_wrote(working_directory, chapter_runs, read_tree):
    directory = working_directory / "mine-report"
    assert invoke_analyse("mine.csv").exit_code == 0
    (directory / "notes.txt").write_text("mine")
    before = read_tree(working_directory)
    assert "already exists" in invoke_analyse("mine.csv").output
    assert "interrupted" in invoke_analyse("mine.csv", "--force", "--seed", 13).output
    assert "replace your data" in invoke_analyse(directory / "players.csv", "-o", directory, "--force").output
    assert read_tree(working_directory) == before

    assert invoke_analyse("mine.csv", "--force", "--model", "paper").exit_code == 0
    assert [path.name for path in sorted(directory.glob("[!.]*"))] == [
        "notes.txt",
        "report.html",
        "scores.csv",
        "settings.yaml",
    ]
    for name in "players.csv", "scores.csv":  # The user's own file, then an edited output.
        (directory / name).write_text("mine")
        before = read_tree(working_directory)
        assert f"already has {name}" in invoke_analyse("mine.csv", "--force", "--model", "paper").output
        assert read_tree(working_directory) == before
        (directory / name).unlink()
    assert len(chapter_runs) == 3


def test_a_killed_run_is_cleared_and_a_live_one_is_not(working_directory, chapter_runs):
    directory = working_directory / "mine-report"
    with stage_outputs(directory, [], force=False) as staging_directory:
        assert "Another analysis" in invoke_analyse("mine.csv").output
        assert staging_directory.is_dir()
    staging_directory.mkdir(parents=True)
    (staging_directory / "fit.nc").write_text("half")
    assert invoke_analyse("mine.csv").exit_code == 0
    assert not (directory / STAGING_NAME).exists()
    assert not (directory / "fit.nc").exists()


def test_a_settings_file_repeats_the_analysis(working_directory, chapter_runs, monkeypatch):
    pd.read_csv("mine.csv").assign(arm=["no", "010"] * 3).to_csv("mine.csv", index=False)
    options = ["--title", "yes: #1", "--reference", "010", "--formula", "z=0.5", "--time-limit", "arm=no:9"]
    assert invoke_analyse("mine.csv", *options, "--seed", 4, "--sample").exit_code == 0
    (working_directory / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    settings_file = Path("../mine-report/settings.yaml")
    repeat = ["analyse", "--settings", str(settings_file), "-o", "../mine-report", "--force"]
    assert CliRunner().invoke(app, repeat).exit_code == 0
    assert chapter_runs[1] == chapter_runs[0]

    settings_file.write_text(settings_file.read_text() + "experience: 3\n")
    assert CliRunner().invoke(app, [*repeat, "--seed", "0"]).exit_code == 0
    assert (chapter_runs[2]["seed"], chapter_runs[2]["options"]["experience"]) == (0, 3)
    settings_file.write_text("treatmnt: arm")
    assert "Did you mean 'treatment'" in CliRunner().invoke(app, repeat).output


def test_the_corrected_command_runs_as_pasted(working_directory, chapter_runs):
    table = simulate_decisions(groups=3, size=2, rounds=10)
    table.assign(rt=(1000 * table["rt"]).round()).to_csv(f"{HOSTILE}.csv", index=False)
    result = invoke_analyse(f"{HOSTILE}.csv", "--title", HOSTILE, "-o", "my report", payoffs="-1,-3,0,-2")
    assert result.exit_code == 1
    _, *arguments = shlex.split(result.output.splitlines()[-1])
    assert CliRunner().invoke(app, arguments).exit_code == 0
    [run] = chapter_runs
    assert (run["title"], run["options"], run["payoffs"]) == (HOSTILE, {"rt_unit": "ms"}, ["-1,-3,0,-2"])
    assert (working_directory / "my report/report.html").exists()


def test_too_little_data_is_said_plainly_and_users_text_stays_text(working_directory):
    table = pd.read_csv("mine.csv").replace(
        {"player": {1: "=1+1", 2: "</script>"}, "choice": {1: HOSTILE, 0: "B"}}
    )
    table.to_csv(f"{HOSTILE}.csv", index=False)
    (working_directory / "out").mkdir()
    (working_directory / "out/my notes.txt").write_text("earlier")
    result = invoke_analyse(f"{HOSTILE}.csv", "--cooperate", HOSTILE, "-o", "out", "--title", HOSTILE)
    assert result.exit_code == 0, result.output
    assert "\r" not in result.output  # No progress bar.
    names = {path.name for path in (working_directory / "out").iterdir()}
    assert {"decisions.csv", "my notes.txt", "report.html", "report.ipynb", "methods.tex"} <= names
    assert "fit.nc" not in names

    page = parse_report(working_directory / "out")
    assert page.h1.text == page.parent.parent.title.text == HOSTILE
    assert page.h2.text == "Findings"
    assert "Too little data to fit" in page.ul.text
    assert f"The experiment {HOSTILE}." in page.text
    assert not page.select("img, a[href='c']")
    assert "Exercise" not in page.text
    with (working_directory / "out/decisions.csv").open(encoding="utf-8-sig") as file:
        assert {row["player"] for row in csv.DictReader(file)} == {"'=1+1", "</script>"}
    notebook, values = nbformat.read(working_directory / "out/report.ipynb", 4), {}
    [cell] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    exec(cell.source, values)
    assert (values["files"], values["save_to"]) == ([f"../{HOSTILE}.csv"], ".")


@pytest.mark.slow
def test_a_class_gets_every_step(working_directory, open_page):
    table = simulate_decisions(groups=5, size=4, rounds=15)
    table.loc[table["player"] == 0, "choice"] = 0
    table.loc[20, "rt"] = 0.03
    table.to_csv("class.csv", index=False)
    assert invoke_analyse("class.csv").exit_code == 0
    directory = working_directory / "class-report"
    fit = cd.load_fit(directory / "fit.nc")
    assert fit.n_decisions == 20 * 14
    assert pd.read_csv(directory / "coefficients.csv")["mean"].tolist() == pytest.approx(
        fit.summary()["mean"].tolist()
    )
    assert len(pd.read_csv(directory / "scores.csv")) == 5
    assert "Left out" not in parse_report(directory).text
    assert fit.summary()["r_hat"].max() <= 1.01
    assert open_page(directory / "report.html").locator("div.chart svg, div.chart canvas").count() >= 7


@pytest.mark.slow
def test_counts_alone_are_not_replayed(working_directory):
    table = cd.load("demo").table.query("round <= 8")
    table.to_csv("counts.csv", index=False)
    assert invoke_analyse("counts.csv").exit_code == 0
    assert "cannot be replayed" in parse_report(working_directory / "counts-report").text
    assert "New co-players every round" in pd.read_csv("counts-report/what_ifs.csv")["scenario"].tolist()
