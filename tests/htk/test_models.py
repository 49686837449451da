import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from support.engine_task import HTK_OUTPUT_DIRECTORY, create_random_models
from vsr_htk.htk.float_format import format_rows
from vsr_htk.htk.models import format_models, read_model_list, read_models, write_models
from vsr_htk.utils.errors import InputError

PROTO = """~o <VecSize> 2 <USER>
~h "proto" <BeginHMM> <NumStates> 3
<State> 2 <Mean> 2 0 0
<Variance> 2 1 1
<TransP> 3 0 1 0 0 0.6 0.4 0 0 0
<EndHMM>
"""


def serialise_parameters(models):
    parts = [(s.name, s.weights, s.means, s.variances) for s in models.list_states()]
    parts += [(t.name, t.matrix) for t in models.list_transitions()]
    return [(name, *(array.tobytes() for array in values)) for name, *values in parts]


@given(
    arrays(np.float32, (7, 5), elements=st.floats(width=32, allow_nan=False, allow_infinity=False))
)
def test_format_rows_matches_printf(values):
    lines, rounded = format_rows(values)
    assert lines == [b"".join(b" %e" % value for value in row) for row in values.tolist()]
    assert rounded.tolist() == [[np.float32(float(x)) for x in line.split()] for line in lines]


@given(st.integers(0, 10**6))
def test_write_models_returns_same_values_as_read_models(tmp_path_factory, seed):
    path = tmp_path_factory.getbasetemp() / "hmmdefs"
    written = write_models(path, create_random_models(np.random.default_rng(seed), "abc", 4, 5, 4))
    loaded = read_models(path)
    assert serialise_parameters(loaded) == serialise_parameters(written)
    assert loaded.models["sp"].states[0] is loaded.models["sil"].states[1]


@pytest.mark.parametrize(
    "name",
    [
        "start/proto",
        "cross5/hmmdefs",
        "defunct1/random.mmf",
        "streams2/hmmdefs",
        "streams5/hmmdefs",
    ],
)
def test_htk_model_file_round_trip(name):
    def split_lines(text):
        # HTK derives GCONST before it rounds the variances, so its last digits can differ.
        return [line[:13] if "GCONST" in line else line for line in text.split("\n")]

    formatted = format_models(read_models(HTK_OUTPUT_DIRECTORY / name))[0].decode()
    assert split_lines(formatted) == split_lines((HTK_OUTPUT_DIRECTORY / name).read_text())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<STREAMINFO> 2 2 1", "<STREAMINFO> 2 3", "has 1 widths, not 2"),
        ("<STREAMINFO> 2 2 1", "<STREAMINFO> 2 1 2", "stream 1 needs vectors of 1"),
        ("<STREAM> 2", "<STREAM> 1", "<STREAM> 1 is defined twice"),
        ("<SWEIGHTS> 2\n ", "<SWEIGHTS> 2 -", "weights of at least 0"),
        ("<SWEIGHTS> 2", "<SWEIGHTS> 3 1", "a value for each of 2"),
        ("varFloor2", "varFloor3", "varFloor3 has 1 values, but its stream has 0"),
    ],
)
def test_invalid_streams_are_rejected(tmp_path, old, new, cause):
    text = (HTK_OUTPUT_DIRECTORY / "streams5/hmmdefs").read_text()
    (tmp_path / "hmmdefs").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_models(tmp_path / "hmmdefs")


def test_flat_start_clones_prototype_and_sets_variance_floor():
    floor = read_models(HTK_OUTPUT_DIRECTORY / "start/vFloors")
    flat_start = (
        read_models(HTK_OUTPUT_DIRECTORY / "start/proto")
        .clone_model("proto", "ab")
        .copy_variance_floor(floor)
    )
    assert list(flat_start.models) == ["a", "b"] and len(flat_start.list_states()) == 6
    assert flat_start.variance_floor == pytest.approx(
        flat_start.list_states()[0].variances[0] / 100
    )


def test_short_pause_copies_centre_state_of_silence():
    models = read_models(HTK_OUTPUT_DIRECTORY / "mono2/hmmdefs").add_short_pause().models
    (state,) = models["sp"].states
    assert state is not models["sil"].states[1]
    assert state.means.tolist() == models["sil"].states[1].means.tolist()


def test_copying_model_between_sets_preserves_tying():
    single_gaussian_models, mixture_models = (
        read_models(HTK_OUTPUT_DIRECTORY / "mono4/hmmdefs"),
        read_models(HTK_OUTPUT_DIRECTORY / "mix2/hmmdefs"),
    )
    models = single_gaussian_models.copy_model_from(mixture_models, "sil").models
    assert [len(models[name].states[0].weights) for name in ("sil", "sp", "pa")] == [3, 3, 1]
    assert models["sp"].states[0] is models["sil"].states[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2 1 1", "2 1 0", "line 4.*not positive"),
        ("2 1 1", "2 1 nan", "line 4.*finite"),
        ("2 0 0", "2 0", "line 3.*1 values, not 2"),
        ("0.6", "0.9", "line 5.*sum to 1"),
        ("<EndHMM>", "", "expected <ENDHMM> but found the end"),
        ("<Variance>", "<InvCovar>", "full covariances"),
        ("<USER>", "<StreamInfo> 2 1 1", "expected <STREAM> but found <MEAN>"),
        ("<Mean> 2 0 0", '~s "x"', "x is used before it is defined"),
        ("<Mean>", "<NumMixes> 99999999 <Mean>", "from 1 to 1024"),
        (PROTO, "hello", "not a text file of HTK models"),
        (PROTO, "", "contains no models"),
    ],
)
def test_invalid_model_file_is_rejected_with_line_number(tmp_path, old, new, cause):
    (tmp_path / "proto").write_text(PROTO.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_models(tmp_path / "proto")


@given(st.integers(0, len(PROTO)), st.integers(0, 20), st.text('0129.e-<>~hs" \n', max_size=4))
def test_corrupt_model_file_is_parsed_or_rejected(tmp_path_factory, start, length, replacement):
    path = tmp_path_factory.getbasetemp() / "corrupt.mmf"
    path.write_text(PROTO)
    assert [state.variances.tolist() for state in read_models(path).list_states()] == [[[1, 1]]]
    path.write_text(PROTO[:start] + replacement + PROTO[start + length :])
    with contextlib.suppress(InputError):
        assert all(state.variances.min() > 0 for state in read_models(path).list_states())


def test_model_list_maps_logical_to_physical_names(tmp_path):
    (tmp_path / "list").write_bytes(b'a\r\n\r\n"b" a\r\n')
    assert read_model_list(tmp_path / "list") == {"a": "a", "b": "a"}
