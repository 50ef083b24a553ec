"""A page of stored frames."""

from voxtide.jobs.progress import Progress, no_progress, reported
from voxtide.mapping.in_flight import frames_ahead
from voxtide.store.reader import Output
from voxtide.view import Page


def stored_page(
    output: Output, title: str, *, light: bool = False, progress: Progress = no_progress
) -> Page:
    """Return the page of `output`, reading only the frames that it shows."""
    meta = output.meta
    page = Page(title, len(output), credit=meta.credit, class_names=meta.class_names, light=light)
    wanted = list(filter(page.wants, range(len(output))))
    frames = reported(frames_ahead(output.take(wanted), 2, meta.grid), len(wanted), progress)
    for index, occupancy in zip(wanted, frames, strict=True):
        page.add(index, occupancy)
    return page
