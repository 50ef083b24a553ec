"""One frame's inputs and targets, as arrays."""

from collections.abc import Sequence

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.core.kinship import first_of, lineage
from voxtide.core.occupancy import Occupancy, State
from voxtide.runtime.voxels import coded, column_flow

Example = dict[str, Array]
IGNORE = 255
_VEHICLES = {"other_vehicle", "vehicle"}


def class_table(label_names: Sequence[str], model_names: Sequence[str]) -> U8:
    """Return each label id's target: one more than the model's class that is nearest in kind."""
    table = np.full(256, IGNORE, np.uint8)
    for index, name in enumerate(label_names):
        kin = lineage(name)
        stand_ins = ("car",) * bool(_VEHICLES & set(kin)) + ("manmade",) * (name == "static")
        stand_ins += ("other_flat", "driveable_surface") * ("ground" in kin)
        found = first_of((*kin[:3], *stand_ins, *kin, "others", "static"), model_names)
        if found is None:
            raise VoxtideError(
                f"The labels' class {name!r} is none of the model's ({', '.join(model_names)}). "
                "Give the model that class, or one named others."
            )
        table[index] = 1 + found
    return table


def example_of(labels: Occupancy, table: U8, inputs: Example) -> Example:
    """Return a frame's inputs with its targets. What no sensor can see inside solids is ignored."""
    semantics = np.zeros_like(labels.state) if labels.semantics is None else labels.semantics
    target = np.where(labels.state == State.OCCUPIED.value, table.take(semantics), 0).astype(
        np.uint8
    )
    target[labels.state == State.UNOBSERVED.value] = IGNORE
    if labels.interior is not None:
        target[labels.interior] = IGNORE
    moves, flow_mps = column_flow(labels)
    return inputs | {
        "moves": moves,
        "flow_mps": flow_mps.astype(np.float16),
        "target": target,
        "target_top": coded(labels) * (target != IGNORE) * (labels.top_m is not None),
        "world_from_grid": labels.world_from_grid,
        "timestamp_ns": np.array(labels.timestamp_ns),
    }
