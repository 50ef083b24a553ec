"""What surfaces are made of. It decides their texture, and how well they return a beam."""

MATERIALS = (
    *("paint", "asphalt", "marking", "paving", "grass", "concrete", "brick", "facade"),
    *("glass", "metal", "rubber", "cloth", "bark", "leaf"),
)
