"""Time foldwise against its peers in one process, after checking that their outputs agree."""

import argparse
import json
import re
import statistics
import sys
from pathlib import Path
from typing import Any

from cases import DROP_IN, EXTENSIONS, REPEATED, BenchmarkCase, BenchmarkData
from event_times import EVENT_TIMES
from floor import make_copy_baseline
from measure import (
    describe_machine,
    format_duration,
    format_table_header,
    format_table_row,
    measure_min_seconds,
    measure_peak_bytes,
)
from rows import ROWS
from structured import STRUCTURED

TABLES = {
    "drop-in": DROP_IN,
    "repeated": REPEATED,
    "rows": ROWS,
    "times": EVENT_TIMES,
    "beyond": EXTENSIONS + STRUCTURED,
}
OPTIONAL_PEERS = ["scikit-learn-intelex", "thermite-ml"]
COPY_BASELINE = "Plain copies"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--table", choices=TABLES, default="drop-in")
    add("--case", default="", help="run only the cases whose name matches this regular expression")
    add("--rows", type=float, nargs="+", help="use these row counts, such as 100 1e6")
    add("--columns", type=int, default=20, help="the width of the tables of `--table rows`")
    add("--awkward", action="store_true", help="skewed classes, and sparse 64-bit group ids")
    add("--seconds", type=float, default=1.0, help="the minimum duration of each timing")
    add("--no-memory", action="store_true", help="skip the runs that measure peak memory")
    add("--floor", action="store_true", help="also time plain copies of as many bytes")
    add("--json", type=Path, help="write the results to this file")
    add("--markdown", type=Path, help="write the table to this file")
    return parser.parse_args()


def measure_case(case: BenchmarkCase, n_rows: int, options: argparse.Namespace) -> dict[str, Any]:
    jobs = case.make_jobs(BenchmarkData(n_rows, options.awkward, options.columns))
    peer = list(jobs)[1]
    if not case.outputs_match(jobs["foldwise"], jobs[peer]):
        sys.exit(f"{case.name}: foldwise and {peer} give different outputs.")
    if options.floor:
        jobs[COPY_BASELINE] = make_copy_baseline(jobs["foldwise"])
    seconds = {}
    for name, job in jobs.items():
        try:
            seconds[name] = measure_min_seconds(job, options.seconds)
        except (TypeError, ValueError):
            # The other accelerated libraries take fewer kinds of input.
            if name not in OPTIONAL_PEERS:
                raise
    peaks = {
        name: None if options.no_memory else measure_peak_bytes(jobs[name])
        for name in (peer, "foldwise")
    }
    return {
        "case": case.name,
        "rows": n_rows,
        "peer": peer,
        "seconds": seconds,
        "ratio": seconds[peer] / seconds["foldwise"],
        "target": case.target if n_rows == case.n_rows else None,
        "peak_bytes": peaks,
    }


def format_markdown(results: list[dict[str, Any]], environment: dict[str, str]) -> str:
    extra_columns = [
        name
        for name in [*OPTIONAL_PEERS, COPY_BASELINE]
        if any(name in result["seconds"] for result in results)
    ]
    names = [
        "Case",
        "Rows",
        "Peer",
        "Peer time",
        "foldwise",
        "Ratio",
        "Target",
        "Peak MB, peer / foldwise",
    ]
    lines = [format_table_header(names + extra_columns)]
    for result in results:
        seconds, peaks = result["seconds"], result["peak_bytes"].values()
        cells = [result["case"], f"{result['rows']:,}", result["peer"]]
        cells += [format_duration(seconds[result["peer"]]), format_duration(seconds["foldwise"])]
        cells += [f"{result['ratio']:.1f}x", f"{result['target']}x" if result["target"] else ""]
        cells += ["" if None in peaks else " / ".join(f"{peak / 1e6:.0f}" for peak in peaks)]
        lines.append(
            format_table_row(
                cells
                + [
                    format_duration(seconds[name]) if name in seconds else ""
                    for name in extra_columns
                ]
            )
        )
    mean = statistics.geometric_mean(result["ratio"] for result in results)
    description = "; ".join(f"{name}: {value}" for name, value in environment.items())
    return "\n".join([*lines, "", f"Geometric mean: {mean:.1f}x", "", description, ""])


def main() -> None:
    options = parse_arguments()
    runs = [
        (case, int(n_rows))
        for n_rows_option in options.rows or [None]
        for case in TABLES[options.table]
        if re.search(options.case, case.name)
        and (n_rows := n_rows_option or case.n_rows) <= case.max_rows
    ]
    if not runs:
        sys.exit("No case matches --case and --rows.")
    results = []
    for number, (case, n_rows) in enumerate(runs, 1):
        print(
            f"[{number}/{len(runs)}] {case.name}, {n_rows:,} rows: ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        results.append(measure_case(case, n_rows, options))
        print(f"{results[-1]['ratio']:.1f}x", file=sys.stderr)
    environment = describe_machine("scikit-learn", "pandas")
    table = format_markdown(results, environment)
    print(table)
    if options.markdown:
        options.markdown.write_text(table)
    if options.json:
        options.json.write_text(
            json.dumps({"machine": environment, "results": results}, indent=1) + "\n"
        )


if __name__ == "__main__":
    main()
