"""The weights of the lip classifier that contour tracking uses."""

from collections.abc import Sequence
from pathlib import Path

import vsr_htk.lips
from vsr_htk.features.arrays import Arrays
from vsr_htk.features.inputs.settings import TrackingSettings
from vsr_htk.features.inputs.sources import Source, compute_digests
from vsr_htk.lips.settings import LipSettings
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.workers import Workers


def prepare_lip_weights(
    settings: TrackingSettings, train_sources: Sequence[Source], cache: Cache, workers: Workers
) -> Arrays:
    """Load or train the classifier. Return no arrays if contours are not tracked.

    Only the colour network without masks is trained on the videos of `train_sources`.
    """
    if settings.contours is None:
        return {}
    lips, locator = settings.contours.lips, settings.locator
    trains_on_videos = lips.classifier == "colour" and lips.masks is None
    videos = [source.video for source in train_sources if source.video] if trains_on_videos else []

    def compute_weights() -> Arrays:
        from vsr_htk.lips.training import make_classifier

        paths, spans = [video.path for video in videos], [video.span for video in videos]
        return dict(make_classifier(lips, paths, locator, workers, spans).arrays)

    digests = compute_digests(_list_classifier_files(lips), cache)
    digests += [video.cache_key for video in videos]
    key = compute_cache_key(lips.classifier, lips.colour, locator, digests)
    return cache.get_or_compute("lips", key, compute_weights)


def _list_classifier_files(lips: LipSettings) -> list[Path]:
    """Return the weight and label files that determine the classifier."""
    if isinstance(lips.classifier, Path):
        return [lips.classifier]
    shipped_weights = sorted(Path(vsr_htk.lips.__file__).parent.glob("*.npz"))
    if lips.masks is None:
        return shipped_weights
    from vsr_htk.lips.labels import list_label_files

    return [*shipped_weights, *list_label_files(lips.masks)]
