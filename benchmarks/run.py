"""Reruns the benchmarks, each beside its peers, and writes their tables in docs/performance.md.

A benchmark is a module here with `measure(options: Options) -> Result`, and a place on that page:
the lines `<!-- name -->` and `<!-- /name -->`. The page gives their names and their order.
"""

import argparse
import compileall
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import page
from harness import CORES, ROOT, Options, Result
from timing import Failure

PAGE = ROOT / "docs/performance.md"
NHAMCS = ROOT.parent / "shared/data/nhamcs-ed/visits_2015_2021.csv.gz"


def parse(known: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; by default all")
    parser.add_argument("--nhamcs", type=Path, metavar="FILE", help="see docs/nhamcs.md")
    parser.add_argument("--rounds", type=int, default=1, help="report the median of this many")
    parser.add_argument("--quick", action="store_true", help="small sizes; only print the tables")
    parser.add_argument("--device", default="cpu", help="for `seeds`")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no benchmark is called '{unknown[0]}'. Choose from {', '.join(known)}.")
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}, but must be at least 1.")
    if arguments.nhamcs and not arguments.nhamcs.is_file():
        parser.error(f"--nhamcs: there is no file '{arguments.nhamcs}'.")
    return arguments


def measure(name: str, options: Options) -> Result:
    return import_module(name).measure(options)


def measure_apart(name: str, arguments: argparse.Namespace) -> Result:
    """In a new process and a new folder, so that no benchmark warms or burdens the next."""
    nhamcs = arguments.nhamcs or NHAMCS
    with (
        TemporaryDirectory(prefix="ehrdrift-benchmark-") as folder,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        options = Options(
            folder=Path(folder),
            nhamcs=nhamcs.resolve() if nhamcs.is_file() else None,
            rounds=arguments.rounds,
            quick=arguments.quick,
            device=arguments.device,
        )
        return pool.submit(measure, name, options).result()


def main() -> None:
    known = page.names(PAGE.read_text())
    arguments, failed = parse(known), []
    compileall.compile_dir(ROOT / "src", quiet=1)  # as pip does for the peers
    if hasattr(os, "sched_setaffinity"):  # some peers take every core that they can see
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    for name in arguments.names or known:
        print(f"\n## {name}\n", flush=True)
        started = time.perf_counter()
        try:
            result = measure_apart(name, arguments)
        except Exception as error:
            print(error if isinstance(error, Failure) else traceback.format_exc(), file=sys.stderr)
            failed.append(name)
            continue
        if not result.rows:
            print("Skipped: it needs --nhamcs.")
            continue
        print(page.section(result, arguments.rounds), end="\n\n")
        if not arguments.quick:
            PAGE.write_text(page.updated(PAGE.read_text(), name, result, arguments.rounds))
            print(*page.target_lines(name, result), sep="\n")
        print(f"That took {time.perf_counter() - started:.0f} s.", flush=True)
    if failed:
        sys.exit(f"\nFailed, and left as they were on the page: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
