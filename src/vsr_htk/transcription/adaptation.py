"""Adaptation of a model's front end to a few clips. Its HMMs stay as they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from vsr_htk.engine.adaptation import compute_state_occupancies, estimate_feature_transform
from vsr_htk.engine.builtin.likelihoods import compute_log_likelihoods
from vsr_htk.features.arrays import (
    ADAPTATION_PREFIX,
    TANDEM_NETWORKS_PREFIX,
    TANDEM_PROJECTION_PREFIX,
    add_prefix,
    select_by_prefix,
)
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.transforms.projection import Projection
from vsr_htk.features.transforms.tandem import build_example
from vsr_htk.htk.parameters import Parameters
from vsr_htk.lang.silence import SIL
from vsr_htk.nn.architectures import STEPS_PER_FRAME
from vsr_htk.plan.decode_settings import AdaptationSettings
from vsr_htk.plan.transform_blocks import choose_block_sizes
from vsr_htk.transcription.task_models import TaskModels
from vsr_htk.utils.errors import VsrError

_STEPS_PER_SECOND_OF_VIDEO, _MIN_STEPS, _MAX_STEPS = 2, 10, 600
_PSEUDO_COUNT = 0.1  # frames of each Gaussian
_MAX_SCALE_FRAMES = 2000


class LabelledClip(NamedTuple):
    track: MouthTrack
    supplied: Parameters | None
    model_names: list[str]
    """Its HMMs in order, from a transcript or from recognition."""

    def compute_vectors(self, frontend: Frontend) -> np.ndarray:
        return frontend.compute_vectors(self.track, self.supplied)


def fit_feature_transform(
    frontend: Frontend, models: TaskModels, clips: Sequence[LabelledClip]
) -> Frontend:
    """Return `frontend` followed by the CMLLR transform of `clips`."""
    settings, all_vectors = AdaptationSettings(), [each.compute_vectors(frontend) for each in clips]
    if not (sizes := choose_block_sizes(all_vectors, models.packed.source.dimension, settings)):
        raise VsrError(
            f"has too little video: CMLLR needs over {settings.min_frames} frames that vary in "
            f"every feature, and the usable clips have {sum(map(len, all_vectors))} frames"
        )
    utterances = [
        (vectors, clip.model_names) for vectors, clip in zip(all_vectors, clips, strict=True)
    ]
    matrix, bias, _ = estimate_feature_transform(
        models.packed, utterances, max_block_size=max(sizes)
    )
    transform = Projection(-np.linalg.solve(matrix, bias), matrix.T)
    if arrays := select_by_prefix(ADAPTATION_PREFIX, frontend.arrays):
        transform = Projection.from_arrays(arrays).compose_with(transform)
    return frontend.add_arrays(add_prefix(ADAPTATION_PREFIX, transform.to_arrays()))


def fine_tune_networks(
    frontend: Frontend, models: TaskModels, clips: Sequence[LabelledClip]
) -> Frontend:
    """Return `frontend` with networks that favour the Gaussian that each frame is aligned with."""
    from vsr_htk.nn.tandem_adaptation import GaussianClassifier, adapt_ensemble

    settings, gaussians = frontend.settings.tandem, models.packed.gaussians
    state_of_gaussian = np.repeat(np.arange(len(gaussians.starts) - 1), np.diff(gaussians.starts))
    is_speech = ~np.isin(state_of_gaussian, models.unit_states.get(SIL, ()))
    examples, sample_scores, sample_classes = [], [], []
    for clip in clips:
        vectors = clip.compute_vectors(frontend)
        occupancies = compute_state_occupancies(models.packed, vectors, clip.model_names)
        assert occupancies is not None, "the model names come from a path through these frames"
        scores = compute_log_likelihoods(vectors, gaussians)[1].T
        in_state = state_of_gaussian == occupancies.argmax(axis=1, keepdims=True)
        classes = np.where(in_state, scores, -np.inf).argmax(axis=1)
        stride = -(-len(clips) * len(vectors) // _MAX_SCALE_FRAMES)
        sample_scores.append(scores[::stride].copy())
        sample_classes.append(classes[::stride])
        for inputs in frontend.resample_track(clip.track, clip.supplied):
            frames = inputs.compute_subframe_times(STEPS_PER_FRAME) * frontend.vector_rate
            targets = classes.take(frames.astype(int), mode="clip")
            examples.append(build_example(inputs, targets, is_speech[targets], settings))

    # With the clips' own priors in the logits, the networks do not learn to favour their words.
    all_targets = np.concatenate([example.classes.ravel() for example in examples])
    log_priors = np.log(np.bincount(all_targets, minlength=len(is_speech)) + _PSEUDO_COUNT)
    scale = _fit_scale(np.vstack(sample_scores), np.concatenate(sample_classes), log_priors)
    terms = scale * gaussians.terms.T
    terms[-1] += log_priors
    projection = Projection.from_arrays(select_by_prefix(TANDEM_PROJECTION_PREFIX, frontend.arrays))
    # Centring the basis is equivalent to centring the scores.
    basis = projection.basis - projection.basis.mean(axis=0)
    offset = -projection.mean @ projection.basis - gaussians.centre

    seconds = len(all_targets) / STEPS_PER_FRAME / frontend.video_rate
    networks = adapt_ensemble(
        settings.architecture,
        select_by_prefix(TANDEM_NETWORKS_PREFIX, frontend.arrays),
        examples,
        GaussianClassifier(basis, offset, terms),
        int(np.clip(_STEPS_PER_SECOND_OF_VIDEO * seconds, _MIN_STEPS, _MAX_STEPS)),
    )
    return frontend.add_arrays(add_prefix(TANDEM_NETWORKS_PREFIX, networks))


def _fit_scale(scores: np.ndarray, classes: np.ndarray, log_priors: np.ndarray) -> float:
    """Return the factor on log likelihoods (frame_count, gaussian_count) that calibrates them."""

    def compute_cross_entropy(scale: float) -> float:
        log_posteriors = log_softmax(scale * scores + log_priors, axis=1)
        return -log_posteriors[np.arange(len(classes)), classes].mean()

    options = {"xatol": 0.01}
    return minimize_scalar(compute_cross_entropy, bounds=(0.02, 1), options=options).x
