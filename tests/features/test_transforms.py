import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.features.transforms.deltas import DeltaSettings, add_deltas, compute_deltas
from vsr_htk.features.transforms.interpolation import interpolate_frames
from vsr_htk.features.transforms.normalisation import apply_cmvn
from vsr_htk.features.transforms.projection import fit_lda, fit_pca
from vsr_htk.features.transforms.splicing import splice_frames
from vsr_htk.features.transforms.targets import TargetClasses
from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import read_parameters, write_parameters
from vsr_htk.nn.settings import SILENCE_CLASS
from vsr_htk.utils.errors import VsrError

SQUARES = np.arange(8.0)[:, None] ** 2


def test_difference_deltas_subtract_the_previous_frame_from_the_next():
    deltas = compute_deltas(SQUARES, DeltaSettings(kind="difference"))
    assert deltas[:, 0].tolist() == [1, 4, 8, 12, 16, 20, 24, 13]


def test_orders_without_zero_omit_the_static_values():
    vectors = add_deltas(SQUARES, (1, 2), DeltaSettings(window=1))
    assert vectors[2:-2].tolist() == [[4, 2], [6, 2], [8, 2], [10, 2]]


def test_regression_deltas_match_hcopy(htk_bin, tmp_path, rng):
    vectors = rng.normal(size=(20, 3))
    write_parameters(tmp_path / "in", vectors, 0.04)
    (tmp_path / "config").write_text("TARGETKIND = USER_D_A\n")
    subprocess.run([htk_bin / "HCopy", "-C", "config", "in", "out"], cwd=tmp_path, check=True)
    expected = read_parameters(tmp_path / "out").vectors
    assert add_deltas(vectors, (0, 1, 2), DeltaSettings()) == pytest.approx(expected, abs=1e-5)


def test_cmvn_maps_a_constant_column_to_zeros():
    vectors = apply_cmvn(np.hstack([SQUARES, np.full((8, 1), 5)]), "mean-variance")
    assert vectors.mean(axis=0) == pytest.approx([0, 0])
    assert vectors.std(axis=0) == pytest.approx([1, 0])


def test_splicing_repeats_the_boundary_frames():
    assert splice_frames(SQUARES, 1, stride=2)[[0, 3]].tolist() == [[0, 0, 4], [1, 9, 25]]


@given(
    st.lists(st.floats(0.01, 1), min_size=1, max_size=20), st.lists(st.floats(-1, 21), min_size=1)
)
def test_interpolation_matches_numpy(intervals, target_times):
    times = np.cumsum(intervals)
    values = np.sin(5 * times)
    actual = interpolate_frames(values[:, None], times, np.array(target_times))[:, 0]
    assert actual == pytest.approx(np.interp(target_times, times, values), abs=1e-3)


def test_pca_recovers_a_known_basis(rng):
    basis = np.linalg.qr(rng.normal(size=(60, 3)))[0]
    samples = 7 + (rng.normal(size=(4000, 3)) * [9, 3, 1]) @ basis.T
    pca = fit_pca(samples + rng.normal(0, 0.01, samples.shape), 3)
    assert np.abs(basis.T @ pca.basis) == pytest.approx(np.eye(3), abs=0.02)
    assert pca(samples).std(axis=0) == pytest.approx([9, 3, 1], rel=0.05)


def test_pca_rejects_more_components_than_samples(rng):
    with pytest.raises(VsrError, match="15 principal components"):
        fit_pca(rng.normal(size=(10, 60)), 15)


def test_lda_selects_the_discriminant_direction_over_the_high_variance_one(rng):
    classes = np.arange(3000) % 2
    samples = rng.normal(size=(3000, 3)) * [50, 1, 1] + np.outer(classes, [5, 4, 0])
    projected = fit_lda(samples, classes, 5)(samples)
    assert projected.shape == (3000, 1)
    assert projected[classes == 0].std() == pytest.approx(1, abs=0.05)
    separation = abs(projected[classes == 0].mean() - projected[classes == 1].mean())
    assert separation == pytest.approx(4, abs=0.2)


def test_targets_have_three_classes_per_frequent_triphone():
    def create_alignment(*names):
        return [Label(name, i * 3_000_000, (i + 1) * 3_000_000) for i, name in enumerate(names)]

    frequent = [create_alignment("sil", "b", "iy"), create_alignment("sp", "b", "uw")]
    rare = create_alignment("sil", "b", "ow")
    targets = TargetClasses([*frequent * 10, rare])
    times = np.arange(10) / 10 + 0.05
    classes = [targets.label_frames(alignment, times) for alignment in (*frequent, rare)]
    assert classes[0][[0, 1, 2, 9]].tolist() == [SILENCE_CLASS] * 4
    assert np.diff(classes[0][3:6]).tolist() == [1, 1]
    assert len({each[3] for each in classes}) == 3
    assert max(each.max() for each in classes) == targets.class_count - 1
