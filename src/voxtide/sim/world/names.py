"""The names that users choose from. Nothing heavy is imported, so that `--help` can list them."""

SCENES = (
    *("street", "pedestrian", "low-block", "debris", "thin-poles", "ramp", "speed-bump", "gantry"),
    *("pothole", "dust", "driving-off", "standing-ego", "junction", "bus", "open-road", "crowd"),
    *("yielding", "demo"),
)
DEBRIS = ("block", "mattress", "branch", "tyre", "ladder", "barrel", "rubble", "pallet")
