"""The `forwhom` command: arguments, terminal output and exit codes."""

import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from forwhom import api
from forwhom.console import spell_what_cannot_be_encoded
from forwhom.errors import AuditError
from forwhom.safe_write import check_targets, descriptor
from forwhom.suffixes import check_suffixes

BAD_INPUT = 2
STANDARD_OUTPUT = 1
WITH_CHARTS = {"html", "card", "handout"}
EXAMPLE = "Example: forwhom report audit.yaml -o report.html --json results.json"

app = typer.Typer(
    help="Audit a model's predictions: where it is wrong, for whom, and how sure that is.",
    epilog=EXAMPLE,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing Rich would double the time that --help takes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Html = Annotated[Path | None, typer.Option("-o", "--output", help="Write the report here: .html or .pdf.")]
Json = Annotated[Path | None, typer.Option("--json", help="Write every figure here, as JSON.")]
Card = Annotated[Path | None, typer.Option(help="Write or update a model card: README.md, .html or .pdf.")]
Summary = Annotated[Path | None, typer.Option(help="Write Markdown for a review ticket here.")]
Junit = Annotated[Path | None, typer.Option(help="Write the gates here, as JUnit XML.")]
Handout = Annotated[Path | None, typer.Option(help="Write a course handout here: .html or .pdf.")]
NoAnswerKey = Annotated[bool, typer.Option("--no-answer-key", help="Leave the answers out of the handout.")]
Baseline = Annotated[Path | None, typer.Option(help="Compare with this earlier results.json.")]
NoBaseline = Annotated[
    bool, typer.Option("--no-baseline", help="A first run: skip the gates that need a baseline.")
]
Templates = Annotated[Path | None, typer.Option(help="A folder of templates that replace the built-in ones.")]
Open = Annotated[bool, typer.Option("--open", help="Open the written pages in the browser.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"forwhom {version('forwhom')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(epilog=EXAMPLE)
def report(
    config: Annotated[Path, typer.Argument(help="The audit's YAML config.")],
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Audit this file in place of the config's.")
    ] = None,
    html: Html = None,
    json: Json = None,
    card: Card = None,
    summary: Summary = None,
    junit: Junit = None,
    handout: Handout = None,
    no_answer_key: NoAnswerKey = False,
    baseline: Baseline = None,
    no_baseline: NoBaseline = False,
    templates: Templates = None,
    open_pages: Open = False,
    quiet: Quiet = False,
) -> None:
    """Audit a model. With no output named, write CONFIG's name plus .html."""
    if baseline and no_baseline:
        raise AuditError("--baseline cannot go with --no-baseline. Keep one of them.")
    targets = _targets(config, html=html, json=json, card=card, summary=summary, junit=junit, handout=handout)
    from forwhom.config.load import load_config  # only now, so that the chart renderer starts up meanwhile

    settings = load_config(config, {}, data)
    _deliver(
        lambda: api.run(settings, config, False if no_baseline else baseline),
        targets,
        templates,
        not no_answer_key,
        open_pages,
        quiet,
    )


@app.command(epilog="Example: forwhom render results.json --card README.md")
def render(
    results: Annotated[Path, typer.Argument(help="A results.json from `forwhom report --json`.")],
    html: Html = None,
    json: Json = None,
    card: Card = None,
    summary: Summary = None,
    junit: Junit = None,
    handout: Handout = None,
    no_answer_key: NoAnswerKey = False,
    baseline: Baseline = None,
    templates: Templates = None,
    open_pages: Open = False,
    quiet: Quiet = False,
) -> None:
    """Write outputs from saved results. Needs no data."""

    def load() -> api.Audit:
        return api.load(results).against(baseline) if baseline else api.load(results)

    targets = _targets(
        results, html=html, json=json, card=card, summary=summary, junit=junit, handout=handout
    )
    _deliver(load, targets, templates, not no_answer_key, open_pages, quiet)


@app.command(epilog="Example: forwhom init predictions.csv")
def init(
    data: Annotated[str, typer.Argument(help="The file of predictions.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="Write the config here.")] = Path(
        "audit.yaml"
    ),
) -> None:
    """Look at a data file and write a config for it."""
    from forwhom.starter.write import write_starter

    check_suffixes({"config": output})
    typer.echo("\n".join(write_starter(data, output)))


def _targets(source: Path, **named: Path | None) -> dict[str, Path]:
    targets = {kind: path for kind, path in named.items() if path} or {"html": Path(f"{source.stem}.html")}
    check_targets(targets.values(), [source])
    check_suffixes(targets)
    if targets.keys() & WITH_CHARTS:
        from forwhom.render.drawing import warm_up

        warm_up()
    return targets


def _deliver(
    make_audit: Callable[[], api.Audit],
    targets: dict[str, Path],
    templates: Path | None,
    answer_key: bool,
    open_pages: bool,
    quiet: bool,
) -> None:
    from forwhom.progress import showing_progress
    from forwhom.render import terminal

    with showing_progress(not quiet):
        audit = make_audit().with_templates(templates)
        headlines = terminal.headlines(audit.results, templates)
        warnings = terminal.warnings(audit.results, templates, "card" in targets)
        written = audit.save(answer_key=answer_key, **targets)
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if not quiet:
        output_is_taken = STANDARD_OUTPUT in map(descriptor, written)
        typer.echo("\n".join([headlines, "", *(f"Wrote {path}" for path in written)]), err=output_is_taken)
    if open_pages:
        import webbrowser

        for page in (
            path for kind, path in targets.items() if kind == "html" or path.suffix in (".html", ".pdf")
        ):
            webbrowser.open(page.resolve().as_uri())
    raise typer.Exit(audit.exit_code)


def main() -> None:
    # No array here is large enough for threaded BLAS, whose idle threads would spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)  # imports and tables make many objects and next to no cycles
    spell_what_cannot_be_encoded()
    try:
        # Left to read the arguments itself, Typer on Windows expands `~`, but also the pattern given to --data.
        app(list(map(os.path.expanduser, sys.argv[1:])))
    except AuditError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    finally:
        gc.freeze()  # or the interpreter searches every object for cycles on its way out
