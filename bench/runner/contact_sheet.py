"""One picture to look at before training: images, masks, regions, and the points that geometry matches."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from bench.data.consistency import CheckedViews
from bench.data.images import encode_image
from bench.data.palette import colour_of, overlay
from bench.data.target import Target
from bench.geometry.regions import felzenszwalb_regions
from bench.geometry.reprojection import pixel_centres, reproject
from bench.methods.descriptions.regconsist import RegConsist
from bench.store.files import write_atomically

ROWS = 6
MATCH_GRID_SIDE = 7
HEADINGS = ("image", "mask", "regions", "points", "the same points in a paired view")
CAPTION_HEIGHT, DOT_RADIUS = 14, 3


def write_contact_sheet(
    path: Path, target: Target, size: int, checked: CheckedViews | None, pairs: torch.Tensor
) -> None:
    paired = set(pairs[:, 0].tolist())
    frames = (
        [frame for frame in target.annotated if frame in paired]
        or target.annotated
        or sorted(paired)
        or list(range(len(target)))
    )
    shown = sorted({frames[place] for place in np.linspace(0, len(frames) - 1, ROWS).astype(int)})
    height, width = target.working_shape(size)
    sheet = Image.new("RGB", (width * (5 if paired else 3), (height + CAPTION_HEIGHT) * len(shown)), "white")
    for row, (frame, pixels) in enumerate(zip(shown, target.images(size, shown), strict=True)):
        image, top = Image.fromarray(pixels), row * (height + CAPTION_HEIGHT)
        regions = felzenszwalb_regions(pixels, **RegConsist().felzenszwalb)
        masked = (
            overlay(image, target.labels([frame], size)[0])
            if frame in target.annotated
            else Image.new("RGB", image.size, "grey")
        )
        tiles = [image, masked, overlay(image, regions)]
        if checked and frame in paired:
            partners = pairs[pairs[:, 0] == frame, 1]
            tiles += _matches(target, size, checked, frame, int(partners[len(partners) // 2]))
        captions = (target.files.images[frame].name, *HEADINGS[1:])
        for column, tile in enumerate(tiles):
            sheet.paste(tile, (column * width, top + CAPTION_HEIGHT))
            ImageDraw.Draw(sheet).text((column * width + 2, top + 1), captions[column], "black")
    write_atomically(path, encode_image(sheet, "PNG"))


def _matches(target: Target, size: int, checked: CheckedViews, *frames: int) -> list[Image.Image]:
    grid = pixel_centres(MATCH_GRID_SIDE, MATCH_GRID_SIDE, checked.device)
    source, partner = torch.tensor(frames, device=checked.device)[:, None]
    carried = reproject(checked.views, source, partner, grid[None])
    seen = carried.visible(checked.tolerance)[0]
    tiles = [Image.fromarray(target.images(size, [frame])[0]) for frame in frames]
    for tile, positions in zip(tiles, (grid[seen], carried.positions[0, seen]), strict=True):
        for number, (x, y) in enumerate(positions.tolist()):
            x, y = x * tile.width, y * tile.height
            box = (x - DOT_RADIUS, y - DOT_RADIUS, x + DOT_RADIUS, y + DOT_RADIUS)
            ImageDraw.Draw(tile).ellipse(box, colour_of(number), "black")
    return tiles
