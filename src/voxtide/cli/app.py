"""The commands, each of which has a file beside this one."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cyclopts import App, Group, Parameter
from cyclopts.help import DefaultFormatter, HelpPanel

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

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions


def _version() -> str:
    from importlib.metadata import version

    return version("voxtide")


def _flag(name: str) -> str:
    """`voxel_size_m` is `--voxel-size`: the help gives the unit."""
    return re.sub(r"_(m|s)$", "", name).replace("_", "-")


def _default(value: object) -> Any:
    """Return a default as the help shows it. None, off and empty go without saying."""
    if isinstance(value, tuple):
        return " ".join(map(str, value)) or None
    if value is None or isinstance(value, bool):
        return "on" if value else None
    return str(value)


class _Reflowed(DefaultFormatter):
    """Wraps a flag's help at the terminal's width, and not where its docstring does."""

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: HelpPanel) -> None:
        for entry in panel.entries:
            text = entry.description.primary_renderable
            text.plain = text.plain.replace("\n", " ")
        super().__call__(console, options, panel)


_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start here": (demo_command, check_command, simulate_command),
    "Turn a log into occupancy": (map_command, label_command, fit_command, predict_command),
    "Use a result": (view_command, score_command, convert_command, plan_command, trace_command),
    "Make a model": (budget_command, train_command, diagnose_command, export_command),
}

app = App(
    name="voxtide",
    help="3D occupancy over time from a sensor log: every voxel free, occupied or unobserved.\n\n"
    "Try `voxtide demo`, then `voxtide map LOG --out DIR`. Each command has its own --help.",
    version=_version,
    help_format="plaintext",
    help_formatter=_Reflowed(),
    group_commands=Group("Options", sort_key=len(_COMMANDS)),
    default_parameter=Parameter(
        negative_bool=(), negative_iterable=(), name_transform=_flag, show_default=_default
    ),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for rank, (title, commands) in enumerate(_COMMANDS.items()):
    group = Group(title, sort_key=rank)
    for place, command in enumerate(commands):
        app.command(
            command, name=command.__name__.removesuffix("_command"), group=group, sort_key=place
        )
