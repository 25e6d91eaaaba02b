"""The one chart of a run: the mean time of a plan, by map and planner."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.peers import YARDSTICK
from benchmarks.report import figure
from benchmarks.search import OURS, UNPREPARED

COLOURS = {OURS: "#0b5cd5", UNPREPARED: "#8db7f2", YARDSTICK: "#8a9099"}


def save_chart(plan_times, file):
    chart = Figure(figsize=(8, 1.2 + 0.65 * len(plan_times)), layout="constrained")
    axes = chart.add_subplot()
    places = np.arange(len(plan_times))
    for index, (planner, colour) in enumerate(COLOURS.items()):
        times = [means[planner] for means in plan_times.values()]
        bars = axes.barh(places + 0.27 * (index - 1), times, 0.25, color=colour, label=planner)
        axes.bar_label(bars, [figure(time) for time in times], padding=3, fontsize=8)
    axes.set_yticks(places, list(plan_times), parse_math=False)
    axes.invert_yaxis()
    chart.supxlabel("Mean ms a trip: our whole plan, and pyastar2d's search alone", size=10)
    axes.spines[["top", "right"]].set_visible(False)
    chart.legend(loc="outside upper center", ncols=3, frameon=False)
    chart.savefig(file, dpi=120)
