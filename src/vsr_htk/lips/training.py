"""Loading or training of the lip classifier that the settings select."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from vsr_htk.corpus.utterance import Span
from vsr_htk.lips.classifiers import Classifier, load_classifier, load_robust_classifier
from vsr_htk.lips.labels import LabelledImage, label_with_segmenter, read_labelled_images
from vsr_htk.lips.rprop import sample_pixels, train_colour_network
from vsr_htk.lips.settings import LipSettings
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.sampling import StreamSampler, sample_evenly
from vsr_htk.video.frame import Frame
from vsr_htk.video.image_sequences import is_image_file
from vsr_htk.video.locate import locate
from vsr_htk.video.region import MouthPose
from vsr_htk.video.settings import LocatorSettings
from vsr_htk.video.spans import read_span

_MIN_FRAMES_PER_VIDEO = 4  # amortises the cost of decoding a video
_MAX_FRAMES_PER_VIDEO = 50  # sampling holds twice as many full frames in memory


def make_classifier(
    settings: LipSettings,
    videos: Sequence[Path],
    locator: LocatorSettings,
    workers: Workers,
    spans: Sequence[Span | None] = (),
) -> Classifier:
    """Return the classifier. The same arguments give the same weights.

    `videos` is read only for `classifier: colour` without `masks`. `spans`, if given, has the part
    of each video to use.
    """
    if isinstance(settings.classifier, Path):
        return load_classifier(settings.classifier)
    if settings.classifier == "robust":
        return load_robust_classifier()
    # An unreadable video is reported later, when it is tracked.
    examples = collect_training_examples(
        settings, videos, locator, workers, skip_unreadable=True, spans=spans
    )
    return train_colour_network(sample_pixels(examples, settings.colour), settings.colour).network


def collect_training_examples(
    settings: LipSettings,
    videos: Sequence[Path],
    locator: LocatorSettings,
    workers: Workers,
    skip_unreadable: bool,
    spans: Sequence[Span | None] = (),
) -> list[LabelledImage]:
    """Return the user's labelled images, or model-labelled frames of evenly sampled `videos`."""
    if settings.masks is not None:
        return read_labelled_images(settings.masks)
    frame_count = settings.colour.frames
    frames_per_video = 1 if all(map(is_image_file, videos)) else _MIN_FRAMES_PER_VIDEO
    clips = list(zip_longest(videos, spans))
    selected_videos = sample_evenly(clips, max(1, frame_count // frames_per_video))
    label_video = partial(
        _label_video,
        frame_count=min(frame_count // max(1, len(selected_videos)), _MAX_FRAMES_PER_VIDEO),
        locator=locator,
    )
    results = workers.map(label_video, selected_videos, "Labelling lip pixels")
    errors = [result for result in results if isinstance(result, InputError)]
    if errors and (len(errors) == len(results) or not skip_unreadable):
        raise errors[0]
    return [example for result in results if isinstance(result, list) for example in result]


def _label_video(
    clip: tuple[Path, Span | None], frame_count: int, locator: LocatorSettings
) -> list[LabelledImage] | InputError:
    sample: StreamSampler[tuple[Frame, MouthPose]] = StreamSampler(frame_count)
    try:
        for frame, mouth in locate(read_span(*clip, locator.folder_rate), locator):
            if mouth.found:
                sample.add((frame, mouth))
    except InputError as error:
        return error
    return list(label_with_segmenter(sample.get_items()))
