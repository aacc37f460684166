"""Figures can be read without colour vision, and without sight."""

import re
from itertools import combinations

import numpy as np
from matplotlib.colors import to_rgb

from ehrdrift.report.drawing import PALETTE

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
DEUTERANOPIA = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
TO_XYZ = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]  # white is 1


def seen(colour):
    """In CIELAB, where a distance of 2 is just noticeable."""
    linear = np.clip(DEUTERANOPIA @ np.array(to_rgb(colour)) ** 2.2, 0, 1)
    x, y, z = np.cbrt(TO_XYZ @ linear)
    return np.array([116 * y, 500 * (x - y), 200 * (y - z)])


def test_the_colours_stay_apart_under_deuteranopia():
    assert min(np.linalg.norm(seen(a) - seen(b)) for a, b in combinations(PALETTE, 2)) > 15


def test_each_figure_has_its_own_alt_text_and_a_caption(odd):
    html = (odd.output / "report.html").read_text()
    figures = re.findall(r'alt="(.*?)">\s*<figcaption class="note">(.{40,})</figcaption>', html)
    assert len(dict(figures)) == html.count("<img") > 5
    assert figures[0][0].startswith("outcome: AUROC over time. Axes: AUROC. Key: logistic, vendor")
