"""What a network gives, before and after it decides."""

from typing import Any, NamedTuple

from torch import Tensor


class Flow(NamedTuple):
    """On the trunk's grid."""

    velocity: Tensor
    """(B, 2, X, Y) in metres a second, of whatever moves in a column."""
    moving: Tensor
    """(B, Z, X, Y) the logit that a voxel moves, if it is occupied."""
    has_past: Tensor
    """(B,) false on a stream's first frame, when no motion can be seen."""


class Outputs(NamedTuple):
    """With the coarse-to-fine head, the first four are those of its coarsest level."""

    logits: Tensor
    """(B, K, Z, X, Y). Class 0 is free, and k is `class_names[k - 1]`."""
    evidence: Tensor
    """(B, Z, X, Y) the logit that the sensors have lately seen a voxel free."""
    known: Tensor
    """(B, Z, X, Y) the logit that labels say anything there, so that `logits` mean something."""
    top: Tensor
    """(B, Z, X, Y) the highest surface, from 0 to 1 within its voxel."""
    depth: Tensor | None = None
    """What the camera encoder's depth loss takes."""
    fine: Any = None
    """The coarse-to-fine head's refined voxels."""
    gaussians: Tensor | None = None
    """(B, 10, Z, X, Y) the shape of a Gaussian in each of the trunk's cells, in training."""
    flow: Flow | None = None
    futures: Any = None


class Decoded(NamedTuple):
    """Batches of the layers that `layer_shapes` names. The first five are (B, X, Y, Z)."""

    state: Tensor
    semantics: Tensor
    probability: Tensor
    top: Tensor
    argmax: Tensor
    """The plain argmax of the logits, which never says unobserved."""
    velocity: Tensor | None = None
    moves: Tensor | None = None
    """Unknown (0), standing (1) or moving (2)."""
    future: Tensor | None = None
    """The probability of a mover in a column at each horizon: the marginal, and then each mode."""
    future_span: Tensor | None = None
    """The first layer that such a mover fills, and the one after its last."""
    mode_probability: Tensor | None = None
