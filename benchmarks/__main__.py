"""Run the named benchmarks, or all of them, and print a Markdown table for each."""

import argparse
import sys
from importlib import import_module

from benchmarks.data import DATA
from benchmarks.table import print_rows

NAMES = (
    "insert",
    "clouds",
    "log_odds",
    "quality",
    "stored",
    "command",
    "untuned",
    "many",
    "memory",
    "label_command",
    "predict_command",
    "poses",
    "exports",
    "devkits",
    "large_tables",
    "long_folders",
    "bags",
    "faults",
    "truth",
    "simulator",
    "score_split",
    "scores",
    "safety",
    "collision",
    "plan",
    "movers",
    "live_flow",
    "loading",
    "label_stages",
    "cameras",
    "boxes",
    "live",
    "closed_loop",
    "network_speed",
    "network_heads",
    "renderers",
    "fine_grids",
    "advection",
    "fit",
    "shipped",
    "shipped_flow",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(NAMES)}")
if not DATA.is_dir():
    sys.exit(f"There is no data in {DATA}. Set VOXTIDE_DATA; docs/benchmarks.md lists the files.")

for name in names:
    module = import_module(f"benchmarks.{name}")
    print(f"\n## {name}: {module.__doc__.splitlines()[0]}\n", flush=True)
    print_rows(module.rows())
