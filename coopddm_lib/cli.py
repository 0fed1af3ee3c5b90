"""The ``coopddm`` command. Each subcommand imports what it needs, so that ``--help`` is instant."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from .classroom.command import run_classroom
from .publishing import BookError, DataMode, reduce_process_overhead
from .publishing.analyse import analyse
from .publishing.project import Project, copy_sources, get_title, read_chapter


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Print a failure that explains itself without a traceback."""
        reduce_process_overhead()
        try:
            return super().invoke(ctx)
        except (BookError, OSError) as error:
            print(error, file=sys.stderr)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_Commands,
    help="An executable book on how people decide to cooperate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_FORWARD_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}
Strict = Annotated[bool, typer.Option("--strict", help="Fail rather than use simulated data.")]
Practice = Annotated[bool, typer.Option("--practice", help="Use simulated data for the published data.")]
Full = Annotated[bool, typer.Option("--full", help="Use the papers' own sizes, however long they take.")]


@app.command("book")
def run_book_build(
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Preview this chapter; repeatable.")
    ] = None,
    strict: Strict = False,
    practice: Practice = False,
    full: Full = False,
    student: Annotated[bool, typer.Option("--student", help="Write the edition without solutions.")] = False,
) -> None:
    """Execute the chapters and build the site."""
    from .publishing.build import build_book

    site = build_book(
        Project.find(), only=only or (), data=_resolve_data_mode(strict, practice), full=full, student=student
    )
    print(f"Open {site / 'index.html'}")


@app.command("chapter", add_help_option=False)
def rerun_chapter(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The chapter, with or without its number.")] = None,
    pairs: Annotated[
        list[tuple[str, str]] | None,
        typer.Option("--parameter", "-p", metavar="KEY VALUE", help="Set a parameter; repeatable."),
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="A YAML file of parameters.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The HTML page to write.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace that page and its notebook.")] = False,
    strict: Strict = False,
    practice: Practice = False,
    full: Full = False,
    student: Annotated[bool, typer.Option("--student", help="Leave out the solutions.")] = False,
    show_help: Annotated[
        bool, typer.Option("--help", help="Show this, and the chapter's parameters.")
    ] = False,
) -> None:
    """Rerun one chapter with new parameters, to a notebook and a page of its own."""
    project = Project.find()
    if name is None:
        print(f"{context.get_help()}\n\nChapters:")
        for path in project.list_chapters():
            print(f"  {path.stem:22}{get_title(read_chapter(path))}")
        raise typer.Exit(0 if show_help else 2)
    from .publishing import parameters

    if show_help:
        path = project.find_chapter(name)
        print(f"{context.get_help()}\n\nParameters of {path.stem}:")
        for parameter in parameters.parse_parameters(read_chapter(path)).values():
            print(f"  {parameter.name}: {parameter.type_name} = {parameter.default!r}")
            print(f"      {parameter.description}")
        return
    from .publishing.rerun import rerun

    values = (parameters.read_parameter_file(file) if file else {}) | dict(pairs or [])
    page = rerun(
        name,
        values,
        out,
        project=project,
        overwrite=force,
        data=_resolve_data_mode(strict, practice),
        full=full,
        student=student,
    )
    print(f"Open {page}\nThe notebook is {page.with_suffix('.ipynb')}")


app.command()(analyse)
app.command("classroom")(run_classroom)


@app.command("new")
def create_project(directory: Path) -> None:
    """Copy the book's sources into a new directory, to edit and build."""
    copy_sources(directory)
    print(f"Copied the book to {directory}. Run `coopddm book` there.")


@app.command("lab", context_settings=_FORWARD_ARGUMENTS)
def launch_lab(context: typer.Context) -> None:
    """Open the chapters in JupyterLab. Further arguments go to it."""
    project = _find_editable_project()
    os.environ["COOPDDM_BOOK_CACHE"] = str(project.build / "cache")
    _run_module(
        project, "jupytext", "--sync", "--set-kernel=python3", "--quiet", *map(str, project.list_chapters())
    )
    os.chdir(project.root)
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *context.args])


@app.command("test", context_settings=_FORWARD_ARGUMENTS)
def run_tests(
    context: typer.Context,
    slow: Annotated[
        bool, typer.Option("--slow", help="Also test the built site, reruns and the wheel.")
    ] = False,
) -> None:
    """Run the linters, the type checker and the tests. Further arguments go to pytest."""
    project = _find_editable_project("tests")
    _run_module(project, "ruff", "check")
    _run_module(project, "ruff", "format", "--check")
    _run_python(project, "-c", "from importlinter.cli import lint_imports_command; lint_imports_command()")
    _run_module(project, "mypy")
    _run_module(
        project,
        "pytest",
        "-n",
        "2",
        "--dist",
        "worksteal",
        *([] if slow else ["-m", "not slow"]),
        *context.args,
    )


@app.command("bench", add_help_option=False, context_settings=_FORWARD_ARGUMENTS)
def run_benchmarks(context: typer.Context) -> None:
    """Time the library beside its peers."""
    _run_module(_find_editable_project("benchmarks"), "benchmarks", *context.args)


def _resolve_data_mode(strict: bool, practice: bool) -> DataMode:
    if strict and practice:
        raise BookError("--strict forbids the simulated data that --practice asks for. Give one of them.")
    return "real" if strict else "simulated" if practice else "either"


def _find_editable_project(required_directory: str = "notebooks") -> Project:
    """The user's own copy of the book, which must have ``required_directory``."""
    project = Project.find()
    if project.build.parent != project.root or not (project.root / required_directory).is_dir():
        location = (
            "a directory made by `coopddm new`"
            if required_directory == "notebooks"
            else "a clone of the repository"
        )
        raise BookError(f"This command needs {required_directory}/. Run it in {location}.")
    return project


def _run_module(project: Project, module: str, *arguments: str) -> None:
    _run_python(project, "-m", module, *arguments)


def _run_python(project: Project, *arguments: str) -> None:
    if status := subprocess.call([sys.executable, *arguments], cwd=project.root):
        raise typer.Exit(status)
