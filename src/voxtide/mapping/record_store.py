"""The safe model's tiles, and the room that their remembered returns take."""

import numpy as np

from voxtide.core.arrays import I64
from voxtide.core.memory import require_memory
from voxtide.kernels.bits import COLUMNS
from voxtide.kernels.records import (
    COUNT,
    DUE,
    ROOM,
    START,
    TILE_PLANES,
    Tiles,
    move_records,
    start_epoch,
)
from voxtide.mapping.tiles import TOO_LARGE, TileIndex

TILE_BYTES = TILE_PLANES * COLUMNS * 8


class RecordStore:
    """Tiles are made when a sweep first marks them, and reused once all in them has aged."""

    def __init__(self) -> None:
        self.index = TileIndex()
        self.tiles = Tiles(
            planes=np.zeros((1, TILE_PLANES, COLUMNS), np.int64),
            ledger=np.zeros((1, 4), np.int64),
            arena=np.empty(0, np.int64),
        )
        self._arena_used = 0

    def add(self, keys: I64) -> I64:
        """Return the slots of sorted, distinct keys."""
        planes, ledger = (self.index.reserve(array, len(keys)) for array in self.tiles[:2])
        self.tiles = Tiles(planes, ledger, self.tiles.arena)
        return self.index.add(keys)

    def due(self, now: int, besides: I64) -> I64:
        """Return the slots of the other tiles that have a record to age."""
        ledger = self.tiles.ledger[: self.index.size]
        due = (ledger[:, DUE] <= now) & (ledger[:, COUNT] > 0)
        due[besides] = False
        return np.flatnonzero(due)

    def make_room(self, slots: I64, arrivals: I64) -> I64:
        """Let tiles take more records, and return the most that each may then hold.

        A tile that outgrows its room moves to the end of the arena.
        """
        ledger = self.tiles.ledger
        needs: I64 = ledger[slots, COUNT] + arrivals
        needs += needs > 0  # appending writes one ahead
        short = needs > ledger[slots, ROOM]
        if short.any():
            rooms = 2 * needs[short]
            if self._arena_used + rooms.sum() > len(self.tiles.arena):
                self._pack(slots, needs, int(rooms.sum()))
            self._move(slots[short], rooms)
        return needs

    def _pack(self, slots: I64, needs: I64, extra: int) -> None:
        """Close the arena's gaps in place, since a new one each time would fragment the heap."""
        _, ledger, arena = self.tiles
        wanted = ledger[:, COUNT].copy()
        wanted[slots] = needs
        order = self.index.slots[np.argsort(ledger[self.index.slots, START])]
        self._arena_used = 0
        self._move(order, np.minimum(ledger[order, ROOM], 2 * wanted[order]))
        used = self._arena_used
        if 1.3 * (used + extra) > len(arena):
            require_memory(8 * (used + extra) + arena.nbytes, *TOO_LARGE)
            self.tiles = self.tiles._replace(arena=np.empty(2 * (used + extra), np.int64))
            self.tiles.arena[:used] = arena[:used]

    def _move(self, slots: I64, rooms: I64) -> None:
        starts = self._arena_used + np.cumsum(rooms) - rooms
        move_records(self.tiles.ledger, slots, starts, self.tiles.arena)
        self.tiles.ledger[slots, ROOM] = rooms
        self._arena_used += int(rooms.sum())

    def start_epoch(self, epoch: int) -> None:
        """Age free space by one epoch, and give up the tiles in which nothing is left."""
        blank = start_epoch(self.tiles, self.index.slots, epoch)
        self.tiles.ledger[self.index.slots[blank]] = 0
        self.index.remove(blank)
