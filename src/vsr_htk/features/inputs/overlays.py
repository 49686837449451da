"""JPEG images of a video frame with its tracked ROI and lip contours drawn on it."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.inputs.sources import HashedFile, Source
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.htk.strings import make_symbol
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.utils.files import write_atomic
from vsr_htk.utils.sampling import sample_evenly

_MAX_SPEAKERS = 24
_IMAGE_SIDE = 240  # pixels
_IMAGE_SPAN = 3.0  # face units
_ROI_BGR, _CONTOUR_BGR = (0, 220, 255), (0, 255, 0)


def write_overlays(
    tracks: MouthTrackCache, sources: Sequence[Source], output_directory: Path
) -> dict[str, Path]:
    """Write an overlay of the first video of each sampled speaker. Return the paths by speaker."""
    videos = {source.speaker: source.video for source in reversed(sources) if source.video}
    paths = {}
    for speaker in sample_evenly(sorted(videos), _MAX_SPEAKERS):
        key = compute_cache_key(tracks.cache_key, videos[speaker].cache_key)
        render = partial(_render_overlay, tracks, videos[speaker])
        jpeg = tracks.cache.get_or_compute("overlays", key, render)["jpeg"]
        paths[speaker] = output_directory / f"{make_symbol(speaker)}.jpg"
        write_atomic(paths[speaker], jpeg.tobytes())
    return paths


def _render_overlay(tracks: MouthTrackCache, video: HashedFile) -> Arrays:
    """Return the overlay of the middle usable frame, as a cache entry."""
    import cv2

    from vsr_htk.features.inputs.tracking import create_region
    from vsr_htk.video.region import MouthPose, Region
    from vsr_htk.video.spans import read_span

    track, settings = tracks.load_track(video), tracks.settings
    usable_indices = np.flatnonzero(track.usable)
    index = int(usable_indices[len(usable_indices) // 2])
    frames = read_span(video.path, video.span, settings.locator.folder_rate)
    frame = next(islice(frames, index, None))
    mouth = MouthPose(*track.poses[index].tolist())
    unrotated_mouth = mouth._replace(angle=0.0)
    viewport = Region(_IMAGE_SIDE, _IMAGE_SIDE, _IMAGE_SPAN, drop=-0.45)
    image = cv2.cvtColor(viewport.cut(frame, unrotated_mouth, colour=True), cv2.COLOR_RGB2BGR)
    polygons = [(create_region(settings, mouth).compute_corners(mouth), _ROI_BGR)]
    polygons += [(contour, _CONTOUR_BGR) for contour in track.contours[index]]
    for polygon, colour in polygons:
        points = np.round(16 * viewport.to_region(polygon, unrotated_mouth)).astype(np.int32)
        cv2.polylines(image, [points], True, colour, 1, cv2.LINE_AA, shift=4)
    return {"jpeg": cv2.imencode(".jpg", image)[1]}
