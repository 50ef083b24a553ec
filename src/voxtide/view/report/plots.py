"""The safety scores as charts."""

from voxtide.view.report.markup import Markup
from voxtide.view.report.words import Result


def panels(result: Result) -> list[Markup]:
    return []
