"""Every table of docs/performance.md, as Markdown.

uv run --group dev python benchmarks/speed.py [--only TABLE ...]

Each tool in peers/ gets an environment of its own.
It needs Linux, Chromium, a quiet machine and 6 GB of free disk.
"""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from distributed import LocalCluster
from playwright.sync_api import sync_playwright
from pyarrow import csv, parquet
from shapes import GROUPS, SHAPES, many_classes
from timing import FORWHOM, fastest, heading, output_name, report, row, timed, watched

import forwhom

SCRIPTS = Path(__file__).parent / "peers"
WORKLOAD = {"label": "label", "score": "score", "groups": list(GROUPS)}
SIZES = {"10k.csv": 10_000, "1M.csv": 1_000_000, "10M.parquet": 10_000_000}
PEERS = {
    "evidently": (["evidently==0.7.23", "pandas<3"], "-o"),
    "sklearn": (["scikit-learn==1.9.1", "pandas"], "--json"),
    "aequitas": (["aequitas==1.1.0"], "--json"),
    "fairlearn": (["fairlearn==0.15.0"], "--json"),
}


def peers(folder):
    """forwhom is timed again beside each peer, since a shared machine's speed drifts."""
    for name, rows in SIZES.items():
        subprocess.run([sys.executable, SCRIPTS / "gen.py", str(rows), folder / name, "1"], check=True)
    heading("", *SIZES)
    for peer, (packages, option) in PEERS.items():
        python = folder / peer / "bin/python"
        subprocess.run(["uv", "venv", "-q", folder / peer], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", python, "pyarrow", *packages],
            check=True,
        )
        cells = []
        for name in list(SIZES)[: 1 if peer == "fairlearn" else None]:
            ours = timed(report(folder, option, WORKLOAD | {"data": name}), folder)
            theirs = timed([python, SCRIPTS / f"run_{peer}.py", name, "out"], folder, N_BOOT="100")
            cells.append(f"{ours:.2f} s against {theirs:.1f} s: {theirs / ours:.1f}×")
        row(f"`{option}` against {peer}", *cells)
    for option in ("--json", "-o"):
        peaks = (watched(report(folder, option, WORKLOAD | {"data": name}), folder)[1] for name in SIZES)
        row(f"Peak memory, `{option}`", *(f"{peak:.2f} GB" for peak in peaks))


def shapes(folder):
    heading(
        "",
        "HTML, 20,000 rows",
        "HTML, 2 million",
        "`--json`, 2 million",
        "Python, 200,000",
        "Python, 2 million",
    )
    for name, shape in SHAPES.items():
        times = []
        for rows, options in {20_000: ["-o"], 2_000_000: ["-o", "--json"]}.items():
            frame, config = shape(np.random.default_rng(rows), rows)
            frame.to_parquet(folder / "data.parquet")
            times += [
                timed(report(folder, one, config | {"data": "data.parquet"}), folder, 2) for one in options
            ]
        times += [
            fastest(partial(forwhom.audit, part, **config), 2) for part in (frame[: len(frame) // 10], frame)
        ]
        row(name, *times)


def costs(folder):
    """Each audit alternates with the plain one of as many rows, since a shared machine's speed drifts."""
    names = ("with weights", "with five rows a person", "with five models", "with 1,000 groups")
    wanted = {name: (SHAPES[name], 1_000_000) for name in names}
    heading("", "Plain", "This", "Times", "Results")
    for name, (shape, rows) in (wanted | {"1,000 classes": (partial(many_classes, 1000), 50_000)}).items():
        commands = []
        for file, draw in (("plain", SHAPES["Binary"]), ("this", shape)):
            frame, config = draw(np.random.default_rng(1), rows)
            (own := folder / file).mkdir(exist_ok=True)
            frame.to_parquet(own / "data.parquet")
            commands.append((report(own, "--json", config | {"data": "data.parquet"}), own))
        plain, this = np.median([[timed(*one, repeats=1) for one in commands] for _ in range(5)], 0)
        row(
            f"{name}, {rows:,} rows",
            plain,
            this,
            f"{this / plain:.1f}",
            f"{(own / 'out').stat().st_size / 1e6:.1f} MB",
        )


def inputs(folder):
    def uneven(frame, path):
        path.write_text(frame.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1))

    def wide(frame, path):
        filler = pa.array(np.arange(len(frame)) % 10)
        table = pa.table(
            {**{f"x{place}": filler for place in range(495)}, **{name: frame[name] for name in frame}}
        )
        (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, path)

    to_csv = partial(pd.DataFrame.to_csv, index=False)
    writers = {
        "Parquet": ("a.parquet", pd.DataFrame.to_parquet),
        "Feather": ("a.feather", pd.DataFrame.to_feather),
        "CSV": ("a.csv", to_csv),
        "CSV, gzipped": ("a.csv.gz", partial(to_csv, compression={"method": "gzip", "compresslevel": 1})),
        "CSV, decimal commas": ("b.csv", partial(to_csv, sep=";", decimal=",")),
        "CSV, a comma ending each row": ("c.csv", uneven),
        "JSON Lines": ("a.jsonl", partial(pd.DataFrame.to_json, orient="records", lines=True)),
        "Parquet, 500 columns": ("b.parquet", wide),
        "CSV, 500 columns": ("d.csv", wide),
        "Workbook, a tenth of the rows": (
            "a.xlsx",
            lambda frame, path: frame[: len(frame) // 10].to_excel(path),
        ),
    }
    drawn = [SHAPES["Binary"](np.random.default_rng(rows), rows) for rows in (20_000, 1_000_000)]
    heading("", "20,000 rows", "1 million")
    for name, (file, write) in writers.items():
        times = []
        for frame, config in drawn:
            write(frame, folder / file)
            times.append(timed(report(folder, "--json", config | {"data": file}), folder, 2))
        row(name, *times)
    times = []
    for frame, config in drawn:
        frame.drop(columns="p").to_csv(folder / "a.csv", index_label="id")
        frame.p.sample(frac=1, random_state=0).to_csv(folder / "b.csv", index_label="id")
        joined = config | {"data": "a.csv", "join": {"path": "b.csv", "key": "id"}}
        times.append(timed(report(folder, "--json", joined), folder, 2))
    row("Two CSV files, joined", *times)
    for name, convert in {"pandas": pd.DataFrame, "Polars": pl.from_pandas, "Arrow": pa.table}.items():
        row(
            f"{name}, in Python",
            *(fastest(partial(forwhom.audit, convert(frame), **config)) for frame, config in drawn),
        )


def outputs(folder):
    frame, config = SHAPES["Binary"](np.random.default_rng(0), 20_000)
    frame.to_parquet(folder / "data.parquet")
    audit = forwhom.audit(frame, **config)
    heading("", "Command", "`save`, in Python")
    for kind in ("html", "json", "card", "summary", "junit", "handout"):
        option = "-o" if kind == "html" else f"--{kind}"
        command = report(folder, option, config | {"data": "data.parquet"})
        row(
            f"`{option}`",
            timed(command, folder),
            fastest(partial(audit.save, **{kind: folder / output_name(option)})),
        )
    pdf = [*report(folder, "-o", config | {"data": "data.parquet"})[:-1], "out.pdf"]
    row("`-o`, as a PDF", timed(pdf, folder), fastest(partial(audit.save, folder / "out.pdf")))
    audit.save(folder / "earlier.json")
    rival = frame.assign(p=(frame.p * 9 + np.random.default_rng(1).random(len(frame))) / 10)
    rival.to_parquet(folder / "rival.parquet")
    gated = config | {
        "data": "rival.parquet",
        "gates": [{"metric": "recall", "each": "region", "max_drop": 0.5}],
    }
    row(
        "`--summary`, with gates and `--baseline`",
        timed([*report(folder, "--summary", gated), "--baseline", "earlier.json"], folder),
        "",
    )
    row("`--help`", timed([FORWHOM, "--help"], folder, 10), "")
    row(
        "An error in the config",
        timed(report(folder, "-o", config | {"lable": "y"}), folder, 10, status=2),
        "",
    )
    row(
        "The slowest of 50 steps of the slider",
        f"{slider_milliseconds(audit.save(folder / 'out.html')[0]):.0f} ms",
        "",
    )


def slider_milliseconds(page_file):
    """From the input to the next frame, in headless Chromium, once the charts beside it are live."""
    steps = """async slider => {
        const times = [];
        for (let step = 20; step < 70; step++) {
            const start = performance.now();
            slider.value = step;
            slider.dispatchEvent(new Event("input", {bubbles: true}));
            await new Promise(requestAnimationFrame);
            times.push(performance.now() - start);
        }
        return Math.max(...times);
    }"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_file.as_uri())
        slider = page.locator("input[type=range]")
        slider.scroll_into_view_if_needed()
        page.wait_for_timeout(3000)
        return slider.evaluate(steps)


def beyond_memory(folder):
    def written(shape, millions, file):
        writer = None
        for seed in range(millions):
            frame, config = SHAPES[shape](np.random.default_rng(seed), 1_000_000)
            table = pa.Table.from_pandas(frame)
            writer = writer or (csv.CSVWriter if file.endswith("csv") else parquet.ParquetWriter)(
                folder / file, table.schema
            )
            writer.write_table(table)
        writer.close()
        return config | {"data": file}

    def measured(config, option="--json"):
        seconds, peak = watched(report(folder, option, config), folder, every=0.1)
        return f"{seconds:.1f} s, {peak:.2f} GB"

    def bound():
        return f"{json.loads((folder / 'out').read_text())['data']['binning_error']:.6f}"

    heading("", "10 million rows", "The same, HTML", "100 million", "Bound", "On two Dask workers")
    for shape in ("with weights", "with five rows a person", "Four labels"):
        config = written(shape, 10, "data.parquet")
        row(f"{shape}, parquet", measured(config), measured(config, "-o"), "", "", "")
    for shape, file in [
        *((one, "data.parquet") for one in ("Regression", "Four classes", "No label", "Binary")),
        ("Binary", "data.csv"),
    ]:
        config = written(shape, 10, file)
        cells = [measured(config), measured(config, "-o"), measured(written(shape, 100, file)), bound(), ""]
        if shape == "Binary":
            with LocalCluster(
                n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
            ) as cluster:
                cells[-1] = timed(
                    report(folder, "--json", config | {"scheduler": cluster.scheduler_address}), folder
                )
        row(f"{shape}, {file.removeprefix('data.')}", *cells)
        (folder / file).unlink()


TABLES = {table.__name__: table for table in (peers, shapes, costs, inputs, outputs, beyond_memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    compileall.compile_dir(Path(forwhom.__file__).parent, quiet=1)  # as installing a wheel would
    for table in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            TABLES[table](Path(scratch))
