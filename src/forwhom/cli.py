"""The `forwhom` command: arguments, terminal output and exit codes."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from forwhom import api
from forwhom.errors import AuditError
from forwhom.safe_write import check_targets

BAD_INPUT = 2

app = typer.Typer(
    help="Audit a model's predictions: where it is wrong, for whom, and how sure that is.",
    epilog="Example: forwhom report audit.yaml -o report.html --json results.json",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing Rich would double the time that --help takes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Html = Annotated[Path | None, typer.Option("-o", "--output", help="Write the HTML report here.")]
Json = Annotated[Path | None, typer.Option("--json", help="Write every figure here, as JSON.")]
Templates = Annotated[Path | None, typer.Option(help="A folder of templates that replace the built-in ones.")]


@app.command()
def report(
    config: Annotated[Path, typer.Argument(help="The audit's YAML config.")],
    html: Html = None,
    json: Json = None,
    data: Annotated[Path | None, typer.Option(help="Audit this file in place of the config's.")] = None,
    templates: Templates = None,
) -> None:
    """Audit a model. With no output named, write CONFIG's name plus .html."""
    from forwhom.config.load import load_config

    settings = load_config(config, {}, data)
    targets = _targets(config, html=html, json=json)
    _finish(api.audit_files(settings, config), targets, templates)


@app.command()
def render(
    results: Annotated[Path, typer.Argument(help="A results.json from `forwhom report --json`.")],
    html: Html = None,
    json: Json = None,
    templates: Templates = None,
) -> None:
    """Write outputs from saved results. Needs no data."""
    targets = _targets(results, html=html, json=json)
    _finish(api.load(results), targets, templates)


def _targets(source: Path, **named: Path | None) -> dict[str, Path]:
    targets = {kind: path for kind, path in named.items() if path} or {"html": Path(f"{source.stem}.html")}
    check_targets(targets.values(), [source])
    if "html" in targets:
        from forwhom.render.drawing import warm_up

        warm_up()
    return targets


def _finish(audit: api.Audit, targets: dict[str, Path], templates: Path | None) -> None:
    from forwhom.render.terminal import headlines, warnings

    audit = audit.with_templates(templates) if templates else audit
    summary, cautions = headlines(audit.results, templates), warnings(audit.results, templates)
    written = audit.save(**targets)
    for caution in cautions:
        typer.echo(f"Warning: {caution}", err=True)
    typer.echo(summary + "\n")
    for path in written:
        typer.echo(f"Wrote {path}")


def main() -> None:
    # No array here is large enough for threaded BLAS, whose idle threads would spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except AuditError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
