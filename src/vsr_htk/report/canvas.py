"""Matplotlib in the report's style. Margins are fixed, because automatic layout is slow."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

TEXT_COLOUR, GREY, LIGHT_GREY = "#1f2933", "#7b8794", "#d9dee4"
# Okabe and Ito's colours, which colour-blind readers can distinguish.
BLUE, ORANGE, GREEN, RED, SKY_BLUE, PINK = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
)
SERIES_COLOURS = (BLUE, ORANGE, GREEN, RED, SKY_BLUE, PINK, TEXT_COLOUR, GREY)
FULL_WIDTH, HALF_WIDTH = 10.0, 4.9
_NOTICE_HEIGHT = 0.22

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": TEXT_COLOUR,
    "text.parse_math": False,  # labels are the user's text
    "text.usetex": False,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "vsr-htk",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Canvas:
    """A figure that is drawn on demand. All sizes are in inches."""

    draw_panels: Callable[..., None]
    """Takes the axes of each panel, in row-major order."""
    width: float
    height: float
    margins: tuple[float, float, float, float] = (0.7, 0.55, 0.15, 0.35)
    """Left, bottom, right and top."""
    panel_shape: tuple[int, int] = (1, 1)
    """The numbers of rows and columns."""

    def render_figure(self, file_format: str, notice: str = "") -> bytes:
        """Return the figure as `svg` or `pdf`, with `notice`, if any, as a title above it."""
        with rc_context(_STYLE), warnings.catch_warnings():
            # SVG text is drawn with the viewer's fonts, which may have the glyph.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure((self.width, self.height + (_NOTICE_HEIGHT if notice else 0)))
            plot_area: FigureBase = figure
            if notice:
                ratios = (_NOTICE_HEIGHT, self.height)
                plot_area = figure.add_subfigure(figure.add_gridspec(2, height_ratios=ratios)[1])
                figure.text(0.005, 0.995, notice, color=RED, weight="bold", va="top")
            left, bottom, right, top = self.margins
            layout = {
                "left": left / self.width,
                "bottom": bottom / self.height,
                "right": 1 - right / self.width,
                "top": 1 - top / self.height,
                "wspace": 0.25,
                "hspace": 0.45,
            }
            panels = plot_area.subplots(*self.panel_shape, squeeze=False, gridspec_kw=layout)
            self.draw_panels(*panels.flat)
            stream = io.BytesIO()
            # Without a date, equal figures have equal bytes.
            metadata = {"Date" if file_format == "svg" else "CreationDate": None}
            figure.savefig(stream, format=file_format, metadata=metadata)
        return stream.getvalue()


def draw_bars(
    axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, width: float = 0.8
) -> None:
    """Draw bars as one collection. `Axes.bar` is slower, because it makes an artist per bar."""
    rectangles = []
    for centre, bottom, top in zip(*np.broadcast_arrays(x, low, high), strict=True):
        left, right = centre - width / 2, centre + width / 2
        rectangles.append([(left, bottom), (right, bottom), (right, top), (left, top)])
    axes.add_collection(PolyCollection(rectangles, facecolors=colour, linewidths=0))
    axes.autoscale_view()


def draw_x_labels(
    axes: Axes, names: Sequence[str], font_size: float = 8, upright: bool = False
) -> None:
    """Draw `names` under x = 0, 1, ... as text artists, which are much faster than ticks."""
    axes.set_xticks([])
    transform, rotation = axes.get_xaxis_transform(), 0 if upright else 90
    for index, name in enumerate(names):
        axes.text(
            index,
            -0.015,
            name,
            transform=transform,
            size=font_size,
            rotation=rotation,
            ha="center",
            va="top",
        )


def draw_y_labels(axes: Axes, names: Sequence[str], font_size: float = 8) -> None:
    """Draw `names` to the left of y = 0, 1, ..."""
    axes.set_yticks([])
    transform = axes.get_yaxis_transform()
    for index, name in enumerate(names):
        axes.text(-0.01, index, name, transform=transform, size=font_size, ha="right", va="center")


def draw_legend(axes: Axes, colours: dict[str, str]) -> None:
    """Draw a legend of `colours`, keyed by label, along the top of the figure."""
    figure, legend_width = axes.figure, sum(0.07 * len(label) + 0.35 for label in colours)
    line_count = math.ceil(legend_width * figure.dpi / figure.bbox.width)
    figure.legend(
        [Patch(color=colour) for colour in colours.values()],
        list(colours),
        loc="upper right",
        ncols=math.ceil(len(colours) / line_count),
        handlelength=1,
        handletextpad=0.5,
        columnspacing=1.2,
        borderaxespad=0.1,
    )
