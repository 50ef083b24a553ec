"""Sparse storage: which tiles exist, and the row of the model's arrays that each one has."""

import numpy as np

from voxtide.core.arrays import I64, Array, Bool
from voxtide.core.memory import require_memory

TOO_LARGE = (
    "The map",
    "Use larger voxels or a shorter range, or let the map forget what is out of sight.",
)


class TileIndex:
    """Sorted keys and their slots. Slot 0 is never given out: it reads as unobserved."""

    def __init__(self) -> None:
        self.keys: I64 = np.empty(0, np.int64)
        self.slots: I64 = np.empty(0, np.int64)
        self.size = 1
        """One more than the highest slot ever given out."""
        self._spare: I64 = np.empty(0, np.int64)

    def add(self, keys: I64) -> I64:
        """Return the slots of sorted, distinct keys, giving one to each that is new."""
        places = np.searchsorted(self.keys, keys)
        new = places == np.searchsorted(self.keys, keys, "right")
        count = int(new.sum())
        if count:
            unused = max(count - len(self._spare), 0)
            spare = np.concatenate([self._spare, np.arange(self.size, self.size + unused)])
            self.size += unused
            self._spare = spare[count:]
            self.keys = np.insert(self.keys, places[new], keys[new])
            self.slots = np.insert(self.slots, places[new], spare[:count])
            places = np.searchsorted(self.keys, keys)
        return self.slots[places]

    def remove(self, which: Bool) -> None:
        """Forget some keys. Their rows must already be blank."""
        self._spare = np.concatenate([self._spare, self.slots[which]])
        self.keys, self.slots = self.keys[~which], self.slots[~which]

    def reserve(self, array: Array, count: int) -> Array:
        """Return `array`, or a longer copy of it, with a row for each slot after `count` more."""
        rows = self.size + max(count - len(self._spare), 0)
        if rows <= len(array):
            return array
        require_memory((rows + self.size) * array[0].nbytes, *TOO_LARGE)
        longer = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)  # free until written
        longer[: self.size] = array[: self.size]
        return longer
