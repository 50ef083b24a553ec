"""The flags of every command that opens a log."""

from typing import Annotated

from cyclopts import Parameter

from voxtide.core.options import ReadOptions

ReadFlags = Annotated[ReadOptions, Parameter(name="*", negative_bool="no-", group="Reading")]
READ_DEFAULTS = ReadOptions()
