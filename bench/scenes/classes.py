"""The classes of the procedural apartment. Label id `i + 1` is `CLASS_NAMES[i]`; 0 is void."""

CLASS_NAMES: tuple[str, ...] = (
    "wall", "floor", "ceiling", "door", "window", "curtain", "rug", "sofa", "chair", "table",
    "bed", "cushion", "wardrobe", "cabinet", "shelf", "book", "lamp", "plant", "vase", "picture",
    "screen", "countertop", "fridge", "stove", "sink", "toilet", "bathtub", "towel", "radiator", "box",
)  # fmt: skip

LABEL_IDS: dict[str, int] = {name: index + 1 for index, name in enumerate(CLASS_NAMES)}
