"""HMM lists in arrays, compared with dictionaries of strings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.htk import model_list
from vsr_htk.htk.model_list import ModelList, ModelNames, read_model_list
from vsr_htk.htk.model_types import sort_in_htk_order
from vsr_htk.lang.contexts import count_reachable_models, format_reachable_models
from vsr_htk.utils.errors import InputError

names = st.text("aAbBé-+", min_size=1, max_size=7)


@given(st.dictionaries(names, names, min_size=1), names, st.sampled_from([1, 1000]))
def test_a_list_keeps_any_names_through_a_file(tmp_path, mapping, other_name, block_length):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_list, "_BLOCK_LENGTH", block_length)
        (tmp_path / "list").write_bytes(ModelList.from_mapping(mapping).format_text())
        actual = read_model_list(tmp_path / "list")
        assert list(actual.items()) == list(mapping.items())
        assert actual.targets == list(dict.fromkeys(mapping.values()))
        assert actual.get(other_name) == mapping.get(other_name)


@given(st.lists(names, unique=True))
def test_htk_order_of_parsed_names_matches_that_of_strings(texts):
    texts = list(dict.fromkeys([*texts, "Aa", "BB"]))  # These two have the same hash.
    parsed = ModelNames.parse(texts)
    assert list(parsed.select_rows(parsed.compute_htk_order())) == sort_in_htk_order(texts[::-1])


def test_a_repeated_name_is_reported_with_its_line(tmp_path):
    (tmp_path / "list").write_text("a-b+c\n\nb\na-b+c b\n")
    with pytest.raises(InputError, match=r"line 4: lists a-b\+c twice"):
        read_model_list(tmp_path / "list")


def test_the_triphones_of_a_loop_are_counted_without_being_listed():
    assert count_reachable_models([(f"p{n}",) for n in range(400)], "cross-word") == 400 * 401**2


def test_reachable_models_are_sorted_and_monophones_have_no_context():
    text = format_reachable_models([("a", "x"), ("b",)], "cross-word", {"b"})
    assert text.split() == ["a-x+a", "a-x+b", "a-x+sil", "b", "b-a+x", "sil-a+x", "x-a+x"]
