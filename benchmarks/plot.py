"""Draws cost against size from the figures that scale.py wrote. Needs matplotlib."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

PANELS = {
    "recall_ms": "Warm recall, CPU ms",
    "load_ms": "First recall, CPU ms",
    "peak_mb": "Process, MB",
    "file_mb": "File, MB",
}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("figures", type=Path)
    arguments.add_argument("picture", type=Path)
    options = arguments.parse_args()
    figures = {int(size): row for size, row in json.loads(options.figures.read_text()).items()}
    figure, panels = plt.subplots(1, len(PANELS), figsize=(11, 2.8), layout="constrained")
    for panel, (name, title) in zip(panels, PANELS.items(), strict=True):
        panel.loglog(list(figures), [row[name] for row in figures.values()], marker="o")
        panel.set(title=title, xlabel="Messages in the scope")
        panel.grid(alpha=0.3)
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
