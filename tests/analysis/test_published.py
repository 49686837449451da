"""The thesis's printed values, from its counts alone."""

import json

import pytest

from vsr_htk.analysis import pairs
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.report.json_view import serialise_analysis


@pytest.fixture(scope="module")
def analysis():
    return analyse("ramage2013", settings=AnalysisSettings(shuffles=1000))


@pytest.fixture(scope="module")
def document(analysis):
    return json.loads(json.dumps(serialise_analysis(analysis), allow_nan=False))


@pytest.fixture(scope="module")
def published_directory(data_directory):
    """The values that the thesis prints, which are kept beside the corpus data."""
    if not (data_directory.parent / "published").is_dir():
        pytest.skip("needs the thesis's printed values in published/, beside VSR_HTK_DATA")
    return data_directory.parent / "published"


@pytest.fixture(scope="module")
def expected(published_directory):
    return json.loads((published_directory / "ramage2013_expected.json").read_text())


def assert_matches_printed(actual, expected_values, digits=1):
    for key, value in expected_values.items():
        if isinstance(value, float):
            assert actual[key] == pytest.approx(value, abs=0.5 * 10**-digits + 1e-9), key
        else:
            assert actual[key] == value, key


def get_class_rows(document, name):
    return {
        item["name"]: item | {"members": len(item["members"])}
        for item in document["maps"][name]["classes"]
    }


def get_class_members(document, name):
    return [item["members"] for item in document["maps"][name]["classes"]]


def get_pair(document, a, b):
    return next(
        item | {"pair": [a, b]} for item in document["pairs"] if (item["a"], item["b"]) == (a, b)
    )


def test_headline_figures_from_the_packaged_matrix(document):
    assert_matches_printed(
        document["scores"]["phonemes"], {"N": 10339, "correct": 26.7, "accuracy": 18.6}
    )
    intra = {"traditional": 311, "potamianos": 279, "own_split": 182, "own_noisiest": 632}
    assert {name: document["maps"][name]["intra"] for name in intra} == intra
    assert_matches_printed(document["pairs"][0], {"a": "dh", "b": "ih", "confoundedness": 23.6})
    assert (document["pair_counts"]["confused"], document["pair_counts"]["one_way"]) == (520, 275)


def test_the_thesis_substitutions_are_at_chance(document):
    shuffled, one_way = (
        document["maps"]["traditional"]["shuffled"],
        document["pair_counts"]["one_way_chance"],
    )
    assert (shuffled["mean"], shuffled["sd"]) == pytest.approx((318, 17), abs=3)
    assert (one_way["mean"], one_way["sd"]) == pytest.approx((265, 9), abs=1.5)
    assert (document["verdict"]["answer"], document["verdict"]["reason"]) == ("no", None)
    assert document["verdict"]["recogniser"]["p"] < 0.001


def test_the_search_beats_the_upper_bound_with_the_same_class_sizes(document):
    assert document["maps"]["best"]["intra"] >= 988
    assert sorted(map(len, get_class_members(document, "best"))) == sorted(
        map(len, get_class_members(document, "traditional"))
    )


@pytest.mark.parametrize("name", ["split", "noisiest"])
def test_the_regrouping_rules_give_the_groups_of_the_thesis(document, name):
    assert sorted(get_class_members(document, f"own_{name}")) == sorted(
        get_class_members(document, name)
    )


def test_fitted_maps_are_excluded_and_the_rebuilt_map_is_marked():
    assert not {"split_inferred", "hazen_13", "mpeg4_fitted"} & load_published_maps().keys()
    assert load_published_maps()["lucey"].caveat == "rebuilt"


@pytest.mark.parametrize(
    ("name", "totals"), [("jeffers", (3523, 420, 955)), ("neti", (3662, 531, 1262))]
)
def test_cappelletta_and_hartes_matrices_give_their_totals(name, totals):
    scores = analyse(f"cappelletta2012_{name}", settings=AnalysisSettings(100)).scores["visemes"]
    assert totals == (scores.counts.N, scores.counts.D, scores.counts.S)
    assert scores.accuracy is None


def test_section_5_5(document, expected):
    scores, outputs = document["scores"]["phonemes"], document["maps"]["traditional"]["responses"]
    extra = {
        "correctness": scores["correct"],
        "correct_share_of_outputs": 100 * scores["H"] / outputs,
    }
    assert_matches_printed(scores | extra | {"outputs": outputs}, expected["section_5_5"])


def test_errors_by_class(document, expected):
    actual = get_class_rows(document, "traditional")
    actual["Total"] = {
        key: sum(row[key] for row in actual.values()) for key in expected["table_6_3"]["Total"]
    }
    for table, rows in (
        ("6_3", actual),
        ("6_4", actual),
        ("6_14", get_class_rows(document, "own_split")),
    ):
        for name, row in expected[f"table_{table}"].items():
            assert_matches_printed(rows[name], row)


@pytest.mark.parametrize("number", range(5, 13))
def test_excerpts_of_the_matrix(analysis, expected, number):
    table = expected[f"table_6_{number}"]
    assert analysis.findings.confusion.get_submatrix(table["phonemes"]).tolist() == table["counts"]


def test_the_regroupings(document, expected):
    sizes = [str(len(item)) for item in get_class_members(document, "own_split")]
    split = {
        "map": "split",
        "groups": len(sizes),
        "groups_by_size": {n: sizes.count(n) for n in sizes},
    }
    assert split == expected["section_6_2_7"]
    order = [item["label"] for item in document["trustworthiness"]]
    sizes = [len(item) for item in get_class_members(document, "own_noisiest")]
    assert {"order": order, "class_sizes": sizes} == expected["table_6_15"]
    dh = document["trustworthiness"][0]
    rates = (dh["outputs"] - dh["correct"], dh["correct"], 100 - dh["trustworthiness"])
    assert_matches_printed(
        dict(zip(expected["section_6_3"], rates, strict=True)), expected["section_6_3"]
    )


def test_scores_under_each_map(published_directory, expected):
    listed = json.loads((published_directory / "viseme_maps.json").read_text())
    inferred = expected["table_6_17_with_inferred_maps"]
    maps = [VisemeMap(item["name"], item["classes"]) for item in listed if item["name"] in inferred]
    maps.append(VisemeMap("phonemes_only", {p: [p] for p in expected["table_6_15"]["order"]}))
    actual = serialise_analysis(analyse("ramage2013", maps=maps, settings=AnalysisSettings(100)))[
        "maps"
    ]
    for name, row in (expected["table_6_17"] | inferred).items():
        assert_matches_printed(actual[name], row)


def test_trustworthiness(document, expected):
    for entry in document["trustworthiness"]:
        actual = {cause or "ins": percentage for cause, percentage in entry["causes"][:3]}
        expected_values = dict(expected["table_7_1"][entry["label"]])
        assert list(actual) == list(expected_values)
        assert_matches_printed(actual, expected_values, digits=2)
    assert_matches_printed(document["trust_summary"], expected["section_7_1"])


@pytest.mark.parametrize(
    ("table", "key"),
    [("7_3", "most_confounded"), ("7_7", "candidate_pairs"), ("7_8", "ranked_candidate_pairs")],
)
def test_ranked_pairs(document, expected, table, key):
    for names, row in zip(document[key], expected[f"table_{table}"], strict=True):
        assert_matches_printed(get_pair(document, *names), row)


def test_least_directional_pairs(document, expected):
    actual = document["least_directional"]
    assert actual[74:77] == [["k", "y"], ["r", "ih"], ["t", "r"]]  # missing from the printed table
    for names, row in zip(actual[:74] + actual[77:], expected["table_7_5"], strict=True):
        assert_matches_printed(get_pair(document, *names), row)
    for row in expected["table_7_6"]:
        assert row["pair"] in actual
        assert_matches_printed(get_pair(document, *row["pair"]), row)


def test_counts_of_pairs(analysis, document, expected):
    all_pairs, intra_pairs = document["pair_counts"], document["maps"]["traditional"]["pairs"]
    class_of = load_published_maps()["traditional"].class_of
    confused = analysis.findings.pairs

    def count_same_viseme_pairs(chosen):
        return sum(class_of(item.a) == class_of(item.b) for item in chosen)

    actual = {
        "confused_pairs": all_pairs["confused"],
        "unconfused_pairs": all_pairs["pairs"] - all_pairs["confused"],
        "unconfused_percent": 100 - 100 * all_pairs["confused"] / all_pairs["pairs"],
        "one_way_pairs": all_pairs["one_way"],
        "same_viseme_pairs": intra_pairs["pairs"],
        "same_viseme_confused": intra_pairs["confused"],
        "same_viseme_confused_percent": 100 * intra_pairs["confused"] / intra_pairs["pairs"],
        "same_viseme_one_way": intra_pairs["one_way"],
        "same_viseme_in_table_7_3": count_same_viseme_pairs(pairs.select_most_confounded(confused)),
        "same_viseme_in_table_7_5": count_same_viseme_pairs(
            pairs.select_least_directional(confused)
        ),
        "same_viseme_directionality_below_30": sum(intra_pairs["histogram"][:3]),
        "confoundedness_t_d": get_pair(document, "t", "d")["confoundedness"],
        "confoundedness_d_n": get_pair(document, "d", "n")["confoundedness"],
    }
    assert_matches_printed(actual, expected["sections_7_2_7_3"])


def test_the_recomputed_values_of_the_errata(document):
    traditional, split = get_class_rows(document, "traditional"), get_class_rows(document, "split")
    assert (
        traditional["BV"]["intra"],
        traditional["Y"]["inter_fn"],
        traditional["LCl"]["correct"],
    ) == (9, 67, 70)
    assert_matches_printed(
        traditional["AlCl"], {"intra_noise": 11.3, "inter_fp_noise": 53.4, "within": 38.9}
    )
    assert_matches_printed(traditional["LFr"], {"inter_fp_noise": 21.5})
    assert_matches_printed(traditional["Pal"], {"inter_fp_noise": 4.5})
    assert_matches_printed(split["SB*"], {"intra_noise": 9.1})
    assert_matches_printed(
        document["maps"]["split"], {"intra": 182, "inter": 3765, "correctness": 28.4}
    )
    assert_matches_printed(document["maps"]["mpeg4"], {"intra": 217})
    assert_matches_printed(document["maps"]["hazen"], {"visemes": 14, "intra": 311, "inter": 3636})
    medians = {"median_first_substitution": 4.9, "median_second_substitution": 3.7}
    assert_matches_printed(document["trust_summary"], medians | {"min_trustworthiness": 11.4})
    assert_matches_printed(
        get_pair(document, "dh", "t"), {"directionality": -84.4, "a_as_b": 5, "b_as_a": 26}
    )
    assert document["maps"]["traditional"]["criteria"]["c1"]["passing"] == 0
