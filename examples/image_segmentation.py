"""Reduce a noisy picture to its sky, field and sun, by k-means and by fuzzy c-means."""

import numpy as np
from PIL import Image

from covey.auto.images import segment_image

y, x = np.mgrid[:480, :640]
field = y > 300 + 30 * np.sin(x / 70)
sun = np.hypot(x - 480, y - 110) < 60
paints = np.array([[110, 165, 225], [70, 135, 60], [245, 205, 70]])
noise = np.random.default_rng(0).normal(0, 10, (480, 640, 3))
Image.fromarray((paints[field + 2 * sun] + noise).clip(0, 255).astype(np.uint8)).save("scene.png")

for method in ("kmeans", "fcm"):
    segmentation = segment_image("scene.png", 3, method=method)
    segmentation.save(f"scene-{method}.png")
    for colour, share in zip(segmentation.colours, segmentation.shares, strict=True):
        print(f"{method}: colour {colour.tolist()} covers {share:.1%}")
