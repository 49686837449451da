import numpy as np
import pytest

from vsr_htk.features.speech_activity import find_audible_region, find_moving_region


def draw_lips(frame_count, *spans):
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 0.05, (frame_count, 8))
    for start, stop in spans:
        vectors[start:stop] += np.sin(np.arange(stop - start)[:, None] * rng.uniform(0.4, 1, 8))
    return vectors


@pytest.mark.parametrize(
    "spans", [[(40, 110)], [(0, 150)], [(40, 70), (78, 110)], [(20, 50), (110, 140)]]
)
def test_moving_region_runs_from_the_first_word_to_the_last(spans):
    region = find_moving_region(draw_lips(150, *spans), 0.02)
    assert region == pytest.approx((spans[0][0], spans[-1][1]), abs=8)


def test_audible_region_spans_a_pause_and_excludes_a_click():
    energy = np.zeros((300, 1))
    energy[[10, 11]] = energy[100:150] = energy[160:220] = 10
    assert find_audible_region(energy) == (100, 220)


@pytest.mark.parametrize("frame_count", [1, 2, 50])
def test_motionless_vectors_give_the_whole_utterance(frame_count):
    assert find_moving_region(np.ones((frame_count, 3), "f4"), 0.04) == (0, frame_count)
