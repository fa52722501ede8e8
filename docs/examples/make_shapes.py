"""Draws a small data set into ./shapes, with a folder for each class."""

import random
from pathlib import Path

from PIL import Image, ImageDraw

chance = random.Random(0)
for shape in ("ellipse", "line", "rectangle"):
    Path("shapes", shape).mkdir(parents=True, exist_ok=True)
    for number in range(40):
        image = Image.new("RGB", (48, 48))
        box = [chance.randint(*span) for span in ((2, 14), (2, 14), (32, 45), (32, 45))]
        getattr(ImageDraw.Draw(image), shape)(box, fill="white", width=3)
        image.save(Path("shapes", shape, f"{number}.png"))
