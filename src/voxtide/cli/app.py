"""The commands, each of which has a file beside this one."""

import re

from cyclopts import App, Parameter

from voxtide.cli.budget import budget_command
from voxtide.cli.check import check_command
from voxtide.cli.convert import convert_command
from voxtide.cli.demo import demo_command
from voxtide.cli.diagnose import diagnose_command
from voxtide.cli.export import export_command
from voxtide.cli.fit import fit_command
from voxtide.cli.label import label_command
from voxtide.cli.map import map_command
from voxtide.cli.plan import plan_command
from voxtide.cli.predict import predict_command
from voxtide.cli.score import score_command
from voxtide.cli.simulate import simulate_command
from voxtide.cli.trace import trace_command
from voxtide.cli.train import train_command
from voxtide.cli.view import view_command


def _version() -> str:
    from importlib.metadata import version

    return version("voxtide")


def _flag(name: str) -> str:
    """`voxel_size_m` is `--voxel-size`: the help gives the unit."""
    return re.sub(r"_(m|s)$", "", name).replace("_", "-")


app = App(
    name="voxtide",
    help="3D occupancy over time from a sensor log: every voxel free, occupied or unobserved.",
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(negative_bool=(), negative_iterable=(), name_transform=_flag),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(demo_command, name="demo")
app.command(map_command, name="map")
app.command(label_command, name="label")
app.command(fit_command, name="fit")
app.command(predict_command, name="predict")
app.command(export_command, name="export")
app.command(budget_command, name="budget")
app.command(check_command, name="check")
app.command(train_command, name="train")
app.command(score_command, name="score")
app.command(diagnose_command, name="diagnose")
app.command(plan_command, name="plan")
app.command(trace_command, name="trace")
app.command(view_command, name="view")
app.command(convert_command, name="convert")
app.command(simulate_command, name="simulate")
