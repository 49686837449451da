import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.analysis.sweep_noise import (
    NoiseCurve,
    compute_effective_gain,
    find_crossing,
    find_snr_of_error,
)
from vsr_htk.htk.scoring import score


def create_curve(streams, errors_by_snr):
    """Each point has 100 utterances of one word, so an error count is also a percentage."""
    results = {}
    for snr, error_count in errors_by_snr.items():
        references = {str(index): ["a"] for index in range(100)}
        scored = score(references, references | {str(i): ["b"] for i in range(error_count)})
        results[snr] = SimpleNamespace(
            audio=SimpleNamespace(streams=streams), values={}, folds=[scored], counts=scored.counts
        )
    return NoiseCurve("+".join(streams), results)


def test_gain_and_crossing_are_interpolated():
    both = create_curve(["video", "audio"], {math.inf: 0, 15: 2, 5: 6, -5: 16, -15: 26})
    curves = [
        create_curve(["audio"], {math.inf: 1, 15: 10, 5: 30, -5: 70, -15: 90}),
        create_curve(["video"], dict.fromkeys(both.results, 40)),
        both,
    ]
    gain = compute_effective_gain(curves, both)
    assert (gain.reference_error, gain.gain) == pytest.approx((20, 19))
    assert gain.interval[0] < 19 < gain.interval[1]
    assert find_crossing(curves, both) == pytest.approx((2.5, 40, 8.5))
    assert compute_effective_gain(curves, curves[0]) is None
    assert compute_effective_gain(curves[1:], both) is None


@pytest.mark.parametrize(
    ("errors", "expected"),
    [([1, 2, 3], -math.inf), ([5, 6, 7], math.inf), ([5, 1, 5], -5), ([4, 4, 8], 0)],
)
def test_snr_of_an_error_outside_the_curve_or_on_a_plateau(errors, expected):
    assert find_snr_of_error([10, 0, -10], np.array(errors, float), 4) == expected


@given(st.lists(st.integers(0, 100), min_size=2, max_size=8), st.integers(0, 99))
def test_a_higher_error_is_reached_at_no_higher_snr(errors, error):
    snrs, rates = list(range(0, -5 * len(errors), -5)), np.array(errors, float)
    assert find_snr_of_error(snrs, rates, error + 1) <= find_snr_of_error(snrs, rates, error)
