"""`lips train`: the colour network, its error per epoch, and the search over layer sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from vsr_htk.lips.labels import LabelledImage, list_label_files
from vsr_htk.lips.rprop import PixelDataset, sample_pixels, train_colour_network
from vsr_htk.lips.settings import ColourSettings, LipSettings
from vsr_htk.lips.training import collect_training_examples
from vsr_htk.lips.weights import save_weights
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.outputs import OutputGuard
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import replace_atomically
from vsr_htk.utils.tables import write_csv
from vsr_htk.video.settings import LocatorSettings

_HOLD_OUT_INTERVAL = 4

HiddenSizes = tuple[int, int]


@dataclass(frozen=True)
class TrainingSummary:
    image_count: int
    hidden: HiddenSizes
    error: float
    paths: list[Path]


def train_to_file(
    output_path: Path,
    settings: LipSettings,
    videos: Sequence[Path],
    locator: LocatorSettings,
    search_sizes: Sequence[HiddenSizes],
    workers: Workers,
) -> TrainingSummary:
    """Train and save a network, with the best of `search_sizes` if that is not empty."""
    suffixes = ["-errors.csv", "-errors.png", *(["-search.csv"] if search_sizes else [])]
    names = [output_path.name, *(output_path.stem + suffix for suffix in suffixes)]
    label_files = list_label_files(settings.masks) if settings.masks else []
    guard = OutputGuard(output_path.parent, "lips train", [*videos, *label_files])
    guard.check_names(names)
    examples = collect_training_examples(settings, videos, locator, workers, skip_unreadable=False)
    colour = settings.colour
    with guard.stage_files() as directory:
        paths = [directory / name for name in names]
        if search_sizes:
            hidden = _search_hidden_sizes(paths[3], examples, colour, search_sizes, workers)
            colour = colour.model_copy(update={"hidden": hidden})
        network, errors = train_colour_network(sample_pixels(examples, colour), colour)
        save_weights(paths[0], network.arrays)
        write_csv(paths[1], [("epoch", "mean_squared_error"), *enumerate(np.round(errors, 6))])
        _plot_errors(paths[2], errors)
    output_paths = [output_path.with_name(name) for name in names]
    return TrainingSummary(len(examples), colour.hidden, errors[-1], output_paths)


def _search_hidden_sizes(
    table_path: Path,
    examples: list[LabelledImage],
    settings: ColourSettings,
    sizes: Sequence[HiddenSizes],
    workers: Workers,
) -> HiddenSizes:
    """Return the sizes with the lowest held-out error (Ramage 2013, appendix A)."""
    if len(examples) < 2:
        raise VsrError(f"--search needs at least two labelled images, not {len(examples)}.")
    held_out_pixels = sample_pixels(examples[::_HOLD_OUT_INTERVAL], settings)
    training_examples = [
        example for index, example in enumerate(examples) if index % _HOLD_OUT_INTERVAL
    ]
    evaluate = partial(
        _evaluate_hidden_sizes,
        training_pixels=sample_pixels(training_examples, settings),
        held_out_pixels=held_out_pixels,
        settings=settings,
    )
    rows = workers.map(evaluate, sizes, "Trying layer sizes")
    write_csv(table_path, [("first", "second", "training_error", "held_out_error"), *rows])
    return min(rows, key=lambda row: row[3])[:2]


def _evaluate_hidden_sizes(
    hidden: HiddenSizes,
    training_pixels: PixelDataset,
    held_out_pixels: PixelDataset,
    settings: ColourSettings,
) -> tuple[int, int, float, float]:
    network, errors = train_colour_network(
        training_pixels, settings.model_copy(update={"hidden": hidden})
    )
    error = float(
        np.mean((network.predict_pixels(held_out_pixels.inputs) - held_out_pixels.targets) ** 2)
    )
    return *hidden, round(errors[-1], 6), round(error, 6)


def _plot_errors(path: Path, errors: list[float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Epoch", ylabel="Mean squared error", yscale="log")
    axes.plot(errors)
    axes.grid(which="both", alpha=0.3)
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=150)
