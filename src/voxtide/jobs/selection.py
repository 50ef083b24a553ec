"""The stored frames that `--frame` picks."""

from os import PathLike

from voxtide.core.errors import VoxtideError
from voxtide.store.reader import Output, open_output


def open_frames(source: str | PathLike[str], frame: int | None) -> Output:
    """Open one frame by its number, or from the end if negative, or all of them for None."""
    output = open_output(source)
    numbers = output.numbers
    if not numbers:
        raise VoxtideError(f"{source} holds no frames. Run the command that makes it again.")
    if frame is None:
        return output
    if frame not in numbers and not -len(numbers) <= frame < 0:
        raise VoxtideError(
            f"{source} has no frame {frame}. Choose one from {numbers[0]} to {numbers[-1]}."
        )
    return output.take([frame if frame < 0 else numbers.index(frame)])
