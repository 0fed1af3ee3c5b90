"""The ``analyse`` command: the chapter "Your own experiment", run on a user's files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from . import BookError

if TYPE_CHECKING:
    from ..report import Study
    from .report_settings import Settings

# The kernel imports these while this process validates the input.
_PRELOADED_MODULES = [
    "arviz_base",  # First, because its import inspects every module that is already loaded.
    "coopddm_lib.page",
    "coopddm_lib.report.descriptives",
    "coopddm_lib.report.inputs",
    "scipy.stats",
]
# No report uses these, but ArviZ and xarray import them if they are installed.
_EXCLUDED_PACKAGES = ["jax", "dask", "distributed"]


def analyse(
    files: Annotated[
        list[Path] | None, Argument(help="CSV, TSV, Excel, Parquet, oTree or z-Tree files.")
    ] = None,
    payoffs: Annotated[
        list[str] | None,
        Option(
            metavar="R,S,T,P",
            help="The gains from each co-player, as in 7,0,10,0. Repeat it as COLUMN=LEVEL:R,S,T,P.",
        ),
    ] = None,
    treatment: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Compare this column's levels; repeatable.")
    ] = None,
    no_treatment: Annotated[bool | None, Option("--no-treatment", help="Ignore a treatment column.")] = None,
    reference: Annotated[
        list[str] | None, Option(metavar="LEVEL", help="The level to compare with; repeatable.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The report's title.")] = None,
    formula: Annotated[
        list[str] | None, Option(metavar="PARAMETER=FORMULA", help="As in 'v=last_share + age'; repeatable.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="COLUMN=VALUE keeps rows, COLUMN!=VALUE drops them."),
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=HEADER", help="Name a column, as in player=subj; repeatable.")
    ] = None,
    cooperate: Annotated[str | None, Option(metavar="VALUE", help="The choice that cooperates.")] = None,
    defect: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A choice that counts as defecting; repeatable.")
    ] = None,
    rt_unit: Annotated[Literal["s", "ms"] | None, Option(help="The unit of the times.")] = None,
    time_limit: Annotated[
        list[str] | None,
        Option(metavar="SECONDS", help="The time that players had. Repeat it as COLUMN=LEVEL:SECONDS."),
    ] = None,
    n_coplayers: Annotated[int | None, Option(metavar="N", help="Everyone's number of co-players.")] = None,
    network: Annotated[Path | None, Option(metavar="FILE", help="An edge list of who played whom.")] = None,
    part: Annotated[str | None, Option(metavar="NAME", help="The sheet, app or treatment to read.")] = None,
    page_times: Annotated[
        list[Path] | None, Option(metavar="FILE", help="oTree's page times; repeatable.")
    ] = None,
    countdown: Annotated[
        float | None, Option(metavar="SECONDS", help="Times are what is left of this.")
    ] = None,
    experience: Annotated[
        int | None, Option(metavar="ROUNDS", min=0, help="Rounds played before these.")
    ] = None,
    model: Annotated[
        Literal["best", "paper"] | None,
        Option(help="The history model: the book's (default), or the paper's."),
    ] = None,
    sample: Annotated[bool | None, Option("--sample", help="Use NUTS however large the experiment.")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="For fitting and simulation; by default 0.")
    ] = None,
    settings: Annotated[
        Path | None, Option(metavar="FILE", help="Take the options from a report's settings.yaml.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIRECTORY", help="By default FILE-report, here.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an earlier report in that directory.")] = False,
) -> None:
    """Check, fit, test and simulate your own experiment, and write a report."""
    options = {name: value for name, value in locals().items() if name not in ("settings", "out", "force")}

    # These imports are deferred, so that --help does not import NumPy.
    from .kernel import start_kernel
    from .report_directory import stage_outputs
    from .report_settings import resolve_settings

    resolved = resolve_settings(options, settings)
    directory = (out or Path(f"{resolved.files[0].stem}-report")).resolve()
    with (
        stage_outputs(
            directory, resolved.list_inputs(), force=force, settings_file=settings
        ) as staging_directory,
        start_kernel(
            directory, {"COOPDDM_CHANGED": True}, preload=_PRELOADED_MODULES, exclude=_EXCLUDED_PACKAGES
        ) as kernel,
    ):
        from .prefetch import create_prefetch_thread
        from .report_page import write_report_page

        study = _prepare_study(resolved, [*(["--out", str(out)] if out else []), *["--force"] * force])
        lines = list(study.experiment.notes)
        if study.treatment:
            lines.append(f"Treatment {study.treatment.column}: {'; '.join(study.conditions.cat.categories)}.")
        elif not resolved.no_treatment:
            lines.append("No treatment column was found. To compare treatments, name one with --treatment.")
        print(f"Read {len(study.experiment.table):,} decisions.", *lines, sep="\n  ", flush=True)
        title, has_treatment = resolved.title or study.experiment.name, study.treatment is not None
        prefetch_thread = create_prefetch_thread(study)
        del study

        resolved = resolved.relocate_paths(directory)
        values = {
            "files": list(map(str, resolved.files)),
            "payoffs": resolved.payoffs,
            "options": resolved.build_reader_options(),
            **resolved.build_study_options(),
        }
        write_report_page(
            title,
            values,
            kernel,
            staging_directory,
            has_treatment=has_treatment,
            prefetch_thread=prefetch_thread,
        )
        (staging_directory / "settings.yaml").write_text(resolved.format_file(), "utf-8")
        names = sorted(path.name + "/" * path.is_dir() for path in staging_directory.iterdir())
    print(
        f"Open {directory / 'report.html'}\nBeside it: {', '.join(name for name in names if name != 'report.html')}"
    )


def _prepare_study(settings: Settings, output_arguments: list[str]) -> Study:
    """Read and validate the input, so that it fails before any fit. ``output_arguments`` end a corrected command."""
    from ..io.errors import ReadError
    from ..report import prepare_study, read_files

    try:
        experiment = read_files(settings.files, settings.payoffs, **settings.build_reader_options())
        return prepare_study(experiment, **settings.build_study_options())
    except ReadError as error:
        lines = ["Cannot read the experiment:", *(f"- {problem}" for problem in error.problems)]
        if error.suggested_options:
            program = "./run" if os.environ.get("COOPDDM_ROOT") else "coopddm"
            command = settings.apply_suggestions(error.suggested_options).format_command(
                program, *output_arguments
            )
            lines += ["", "Check that this command describes your experiment, and run it:", command]
        raise BookError("\n".join(lines)) from None
    except ValueError as error:
        raise BookError(f"Cannot analyse the experiment. {error}") from None
