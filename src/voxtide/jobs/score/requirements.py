"""Thresholds on scores, for a user's CI."""

import difflib
import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.readers.files import listed

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*([^<>=]+?)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*%?\s*")


@dataclass(frozen=True)
class Requirement:
    """One comparison, such as `miou>=30`."""

    text: str
    score: str
    sign: str
    limit: float

    def judge(self, scores: Mapping[str, float | None]) -> dict[str, Any]:
        """Return the verdict. A score that was not measured meets no threshold."""
        value = scores.get(self.score)
        passed = value is not None and bool(_SIGNS[self.sign](value, self.limit))
        return {"text": self.text, "score": self.score, "value": value, "passed": passed}


def parse_requirement(text: str, names: Collection[str]) -> Requirement:
    """Read a threshold on one of the scores in `names`. `safety.` may be left out."""
    if not (match := _FORM.fullmatch(text.lower())):
        raise VoxtideError(
            f'--require {text!r} is not a threshold. Write it as "miou>=30", with >=, <=, > or <, '
            "and in quotes, or the shell takes the sign for a redirection."
        )
    name, sign, limit = match.groups()
    known = {key.lower().removeprefix("safety."): key for key in names}
    if not (score := known.get(name.removeprefix("safety."))):
        near = difflib.get_close_matches(name, names) or list(names)
        raise VoxtideError(f"--require {text!r} names no score. Choose from:{listed(near)}")
    return Requirement(text, score, sign, float(limit))
