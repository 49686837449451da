import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.config.layers import parse_assignments
from vsr_htk.config.load import format_recipe, list_shipped_recipes, load_recipe
from vsr_htk.config.provenance import get_provenance_note
from vsr_htk.config.schema import iterate_schema_fields
from vsr_htk.utils.errors import UsageError

BASE_RECIPE = "corpus:\n  kind: grid\n  root: videos\n"


def load_text(tmp_path, text, *assignments):
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    return load_recipe(tmp_path / "mine.yaml", parse_assignments(list(assignments)))


def test_path_is_relative_to_the_source_that_sets_it(tmp_path, monkeypatch):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/parent.yaml").write_text(BASE_RECIPE + "split: {dev: dev.txt}\n")
    monkeypatch.chdir("/")
    text = "extends: base/parent.yaml\nsplit: {train: train.txt}\nhmm: {units: map.csv}\n"
    recipe = load_text(tmp_path, text, "split.test=a b #1.txt")
    assert recipe.corpus.root == tmp_path / "base/videos"
    assert recipe.split.dev == tmp_path / "base/dev.txt"
    assert recipe.split.train == tmp_path / "train.txt"
    assert recipe.hmm.units == str(tmp_path / "map.csv")
    assert str(recipe.split.test) == "/a b #1.txt"
    assert recipe.name == "mine"


def test_set_option_parses_numbers_lists_and_sections(tmp_path):
    options = ["hmm.mixtures=20", "decode.phones.penalty=[-5, 1e1]", "hmm.passes={tied: 4}"]
    recipe = load_text(tmp_path, BASE_RECIPE, *options, "split.test=[010, no]")
    assert recipe.hmm.mixtures == (1, 2, 4, 8, 16, 20)
    assert recipe.decode.phones.penalty == (-5, 10)
    assert (recipe.hmm.passes.tied, recipe.hmm.passes.silence) == (4, 2)
    assert recipe.split.test == ("010", "no")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hmm:\n  mixturs: 2\n", r"mine.yaml, line 5: hmm.mixturs: .*did you mean hmm.mixtures\?"),
        ("states: 4\n", r"line 4: states: .*did you mean hmm.states\?"),
        ("hmm: {contexts: crossword}\n", r"line 4: hmm.contexts: .*did you mean cross-word\?"),
        ("hmm: {units: jefers}\n", r"line 4: hmm.units: .*did you mean jeffers\?"),
        ("hmm: {states: 0}\n", "hmm.states: should be greater than or equal to 1"),
        ("hmm: {mixtures: [4, 2]}\n", "hmm.mixtures: the counts must rise"),
        ("hmm: 3\n", "hmm: is a section"),
        ("corpus: {kind: grid}\n", "line 4: corpus is set twice"),
        ("hmm:\n\tstates: 3\n", "line 5: .*spaces, not tabs"),
        ("extends: grid-dtc\n", r"line 4: extends: .*did you mean grid-dct\?"),
        ("extends: mine.yaml\n", "leads back to this recipe"),
        ("decode: {mixtures: best-per-class}\n", "mine.yaml: .*hmm.contexts: none"),
    ],
)
def test_error_gives_file_key_and_closest_match(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        load_text(tmp_path, BASE_RECIPE + text)


def test_error_is_attributed_to_its_source(tmp_path):
    (tmp_path / "parent.yaml").write_text(BASE_RECIPE + "hmm: {stats: 3}\n")
    with pytest.raises(UsageError) as raised:
        load_text(tmp_path, "extends: parent.yaml\n", "split.sed=1")
    assert "parent.yaml, line 4: hmm.stats" in str(raised.value)
    assert "--set: split.sed: unknown key; did you mean split.seed?" in str(raised.value)


def test_byte_order_mark_and_crlf_are_accepted(tmp_path):
    text = BASE_RECIPE + "hmm:\n  realign: FALSE\n\nlexicon:\n"
    assert load_text(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == load_text(tmp_path, text)


def test_keys_and_choices_are_case_insensitive(tmp_path):
    text = "extends: demo\nCorpus: {Kind: GRID, root: Videos}\nHMM: {units: Phonemes}\n"
    recipe = load_text(tmp_path, text, "Features.Sets=[DCT, Flow]")
    assert (recipe.corpus.kind, recipe.corpus.root.name) == ("grid", "Videos")
    assert (recipe.hmm.units, recipe.features.sets) == ("phonemes", ("dct", "flow"))


def test_unbounded_yaml_expansion_is_rejected(tmp_path):
    levels = [f"l{index + 1}: &l{index + 1} [{f'*l{index}, ' * 9}]" for index in range(12)]
    for text in ("\n".join(["l0: &l0 [x]", *levels]), "a: &a [*a]", "a: " + "[" * 5000):
        with pytest.raises(UsageError, match=r"mine\.yaml"):
            load_text(tmp_path, text)


@pytest.mark.parametrize("name", list_shipped_recipes())
def test_formatted_recipe_round_trips(tmp_path, name):
    recipe = load_recipe(name, {"description": "1e3", "corpus.speakers": ["1e3", "010"]})
    assert load_text(tmp_path, format_recipe(recipe)) == recipe


@pytest.mark.parametrize("name", ["ramage2013", "ramage2013-grid", "cappelletta2012"])
def test_paper_recipe_has_provenance_for_every_setting(name):
    recipe = load_recipe(name)
    notes = [
        get_provenance_note(key, recipe.provenance) or key for key in recipe.get_used_settings()
    ]
    assert [
        note
        for note in notes
        if not note.startswith(("stated (", "assumed (", "fitted (", "changed "))
    ] == []
    assert set(recipe.provenance) <= set(dict(iterate_schema_fields()))


def test_overridden_setting_is_marked_changed():
    provenance = load_recipe("ramage2013", {"hmm.states": 4, "hmm.realign": True}).provenance
    assert provenance["hmm.states"].startswith("changed from 3, which was stated")
    assert provenance["hmm.realign"].startswith("stated")


KEYS = [key for key, _ in iterate_schema_fields()]
VALUES = st.text("[]{}:,-&*!'\"# \n019.eantrue", max_size=12)


@given(st.sampled_from(KEYS), VALUES)
def test_arbitrary_value_gives_recipe_or_usage_error(tmp_path, key, value):
    with contextlib.suppress(UsageError):
        assert load_text(tmp_path, BASE_RECIPE, f"{key}={value}").corpus.kind == "grid"
    with contextlib.suppress(UsageError):
        assert (
            load_text(tmp_path, f"{BASE_RECIPE}{key.split('.')[0]}: {value}").corpus.kind == "grid"
        )


@given(st.integers(0, 10**9), st.floats(0.01, 0.5))
def test_valid_values_are_accepted_from_file_and_set_option(tmp_path, seed, fraction):
    from_file = load_text(tmp_path, f"{BASE_RECIPE}split: {{seed: {seed}, test: {fraction}}}")
    assert (from_file.split.seed, from_file.split.test) == (seed, fraction)
    options = (f"split.seed={seed}", f"split.test={fraction}")
    assert load_text(tmp_path, BASE_RECIPE, *options) == from_file
