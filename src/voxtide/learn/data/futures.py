"""Where the labels' movers are later on, as targets."""

FUTURE_ARRAYS: tuple[str, ...] = ()
