"""Find re-encoded copies of a video from the motion of its mouth ROIs.

Two takes of one sentence by one speaker share their first few principal components of motion. Only
a copy shares the weaker ones too, so similarity is a correlation after whitening.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.utils.sampling import sample_evenly

MIN_COPY_SIMILARITY = 0.78  # Two takes from a head-mounted camera reach 0.65.
_RATE = 25  # Hz
_DCT_SIZE = 8
_WINDOW_FRAMES = 15
_QUERY_SPACING_FRAMES = 50
_CANDIDATES_PER_QUERY = 3
_SEARCH_COMPONENTS = 16
_SIMILARITY_COMPONENTS = 16
_MAX_WHITENING_CLIPS = 200

Signatures = Mapping[str, np.ndarray]
"""By utterance id, the result of `compute_signature`."""


def compute_signature(track: MouthTrack) -> np.ndarray:
    """Return the ROIs' mean-free low DCT coefficients at 25 Hz, of shape (frame_count, 63)."""
    times = track.times - track.times[0]
    frame_centres = (np.arange(round(times[-1] * _RATE) + 1) + 0.49) / _RATE
    rois = track.rois[np.searchsorted(times, frame_centres) - 1].astype(np.float32)
    rows, columns = map(_build_dct_basis, rois.shape[1:])
    coefficients = (rows @ rois @ columns.T).reshape(len(rois), -1)[:, 1:]
    return (coefficients - coefficients.mean(axis=0)).astype(np.float16)


def compare_signatures(queries: Signatures, references: Signatures) -> dict[tuple[str, str], float]:
    """Return the similarity of each query to its most probable originals, at any time offset."""
    queries, references = (
        {id_: signature for id_, signature in each.items() if len(signature) >= _WINDOW_FRAMES}
        for each in (queries, references)
    )
    similarities: dict[tuple[str, str], float] = {}
    if queries and references:
        for query_id, reference_id, offset in set(_find_candidates(queries, references)):
            query, reference = queries[query_id], references[reference_id]
            similarity = _compute_similarity(query[max(-offset, 0) :], reference[max(offset, 0) :])
            pair = query_id, reference_id
            similarities[pair] = max(similarity, similarities.get(pair, -1))
    return similarities


def _build_dct_basis(size: int) -> np.ndarray:
    phases = np.outer(np.arange(_DCT_SIZE), np.arange(size) + 0.5) * np.pi / size
    return (np.cos(phases) / size).astype(np.float32)


def _find_candidates(queries: Signatures, references: Signatures) -> Iterator[tuple[str, str, int]]:
    """Yield (query_id, reference_id, frame_offset) for the best matches of short query windows."""
    sample = sample_evenly(list(queries.values()), _MAX_WHITENING_CLIPS)
    projection = _fit_whitening(np.vstack(sample).astype(np.float64), _SEARCH_COMPONENTS)
    origins, query_windows = [], []
    for id_, signature in queries.items():
        windows, motion = _extract_windows(signature, projection)
        for start in range(0, len(windows), _QUERY_SPACING_FRAMES):
            index = start + int(motion[start : start + _QUERY_SPACING_FRAMES].argmax())
            origins.append((id_, index))
            query_windows.append(windows[index].copy())
    query_matrix, rows = np.array(query_windows), np.arange(len(origins))
    scores = np.zeros((len(origins), _CANDIDATES_PER_QUERY), np.float32)
    matches = np.zeros((*scores.shape, 2), int)  # The reference's number, and the window's index.
    for number, signature in enumerate(references.values()):
        correlations = query_matrix @ _extract_windows(signature, projection)[0].T
        indices, weakest = correlations.argmax(axis=1), scores.argmin(axis=1)
        better = np.flatnonzero(correlations[rows, indices] > scores[rows, weakest])
        scores[better, weakest[better]] = correlations[better, indices[better]]
        matches[better, weakest[better], 0] = number
        matches[better, weakest[better], 1] = indices[better]
    reference_ids = list(references)
    for row, column in np.argwhere(scores > 0):
        (query_id, query_index), (number, index) = origins[row], matches[row, column]
        yield query_id, reference_ids[number], int(index) - query_index


def _extract_windows(
    signature: np.ndarray, projection: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a unit vector of frame differences for each window, and each one's original norm."""
    whitened = signature.astype(np.float32) @ projection.astype(np.float32)
    frames = sliding_window_view(whitened, _WINDOW_FRAMES, axis=0)[:, :, ::2]
    windows = np.diff(frames, axis=2).reshape(len(frames), -1)
    norms = np.linalg.norm(windows, axis=1)
    return windows / np.maximum(norms, 1e-12)[:, None], norms


def _fit_whitening(frames: np.ndarray, component_count: int) -> np.ndarray:
    """Return the projection of mean-free `frames` onto principal components of unit variance."""
    variances, components = np.linalg.eigh(frames.T @ frames / len(frames))
    return components[:, -component_count:] / np.sqrt(variances[-component_count:].clip(1e-9))


def _compute_similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean correlation of the principal components over the frames that both have."""
    frame_count = min(len(first), len(second))
    pair = np.array([first[:frame_count], second[:frame_count]], np.float64)
    pair -= pair.mean(axis=1, keepdims=True)
    whitened = pair @ _fit_whitening(np.vstack(list(pair)), _SIMILARITY_COMPONENTS)
    # Components without variance count as uncorrelated, so a single shared motion is no copy.
    return float((whitened[0] * whitened[1]).mean())
