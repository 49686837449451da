"""The report of a transcript that explains its video much worse than a free recognition does."""

import numpy as np

from vsr_htk.transcription.timeline import Timeline

_MIN_MEAN_FIT_DIFFERENCE = -0.11
_WINDOW_SECONDS = 8.0  # of speech
_PRIOR_SECONDS = 0.8  # Each mean includes this much speech that fits, to steady a short one.


def list_misfit_warnings(fit_differences: np.ndarray, timeline: Timeline) -> list[str]:
    """`fit_differences` has shape (frame_count,), with NaN where there is no speech."""
    if not len(frames := np.flatnonzero(~np.isnan(fit_differences))):
        return []
    length = min(round(_WINDOW_SECONDS / timeline.frame_period), len(frames))
    totals = np.r_[0, fit_differences[frames].cumsum(dtype=float)]
    means = (totals[length:] - totals[:-length]) / (length + _PRIOR_SECONDS / timeline.frame_period)
    if not len(starts := np.flatnonzero(means < _MIN_MEAN_FIT_DIFFERENCE)):
        return []
    groups = np.split(starts, np.flatnonzero(np.diff(starts) > length) + 1)
    spans = [(frames[group[0]], frames[group[-1] + length - 1] + 1) for group in groups]
    return [
        f"the transcript does not fit the video at {timeline.format_spans(spans)}: it may have "
        "wrong, missing or extra words, or the model may be unable to read this speaker"
    ]
