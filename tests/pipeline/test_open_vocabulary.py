import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

from vsr_htk.htk.network import read_network
from vsr_htk.htk.strings import quote_name
from vsr_htk.plan.decode_settings import LANGUAGE_MODEL_PENALTIES, LANGUAGE_MODEL_SCALES
from vsr_htk.storage.model_file import read_model_file
from vsr_htk.storage.results import read_results
from vsr_htk.utils.tables import read_table

HOW_TO_PAGE = Path(__file__).parents[2] / "docs/how-to/open-vocabulary.md"
ARPA = """\\data\\
ngram 1=11
ngram 2=2
ngram 3=1

\\1-grams:
-99 <s> -0.1
-1 </s>
-1 <unk>
-1 BEE -0.2
-1 ME
-1 FAR
-1 TO
-1 MOO
-1 BOOT
-1 ZOO
-1 XYZZY

\\2-grams:
-0.5 <s> BEE
-0.5 BEE ME -0.3

\\3-grams:
-0.1 <s> BEE ME

\\end\\
"""
MONOPHONES = {"hmm.contexts": "none", "hmm.mixtures": 1, "decode.phones.grammar": "none"}


@pytest.fixture
def arpa(toy):
    """A model that lacks the corpus's `tea`. Only dev has /z/, and no dictionary has `xyzzy`."""
    toy.lexicon |= {"boot": ["b uw t"], "zoo": ["z uw"]}
    toy.add("speaker0/zoo", "zoo", "dev")
    (toy.directory / "lm.arpa.gz").write_bytes(gzip.compress(ARPA.encode()))
    return {"decode.words.grammar": str(toy.directory / "lm.arpa.gz")}


def read_hypotheses(run):
    return (run.directory / "hypotheses/test.words.txt").read_text()


def test_arpa_model_decides_the_vocabulary_and_is_tuned_on_dev(toy, arpa, engine):
    weights = {"decode.words.scale": [1000, 1], "decode.words.penalty": 0}
    run = toy.train(
        arpa | weights | {"hmm.mixtures": 1, "decode.phones.grammar": "none"}, engine=engine
    )
    network = read_network(run.directory / "htk/80_words_search/network")
    assert network.words == (
        "SENT-START",
        "bee",
        "boot",
        "far",
        "me",
        "moo",
        "to",
        "SENT-END",
        None,
    )
    assert len(network.arcs) == 7 + 7 + 2
    results = run.results
    assert results["chosen"]["words"]["scale"] == 1
    assert [trial["scale"] for trial in results["tuning"]] == [1000, 1]
    notes = " ".join(results["notes"])
    assert "is a 3-gram model. Only its unigrams and bigrams" in notes
    assert "no pronunciation were left out (2): <unk>, xyzzy." in notes
    assert "no training example were left out (1): zoo." in notes
    coverage = results["language_model"]["sets"]["test"]
    assert coverage["oov_words"] == sum("tea" in toy.rows[id_] for id_ in toy.sets["test"])
    assert 5 < coverage["perplexity"] < 13
    references = (run.directory / "references/test.words.txt").read_text().splitlines()
    in_vocabulary = {line for line in references if "tea" not in line}
    assert in_vocabulary
    assert in_vocabulary <= set(read_hypotheses(run).splitlines())


def test_utterances_that_the_beam_loses_are_decoded_again(toy, engine):
    exact = toy.train(MONOPHONES, engine=engine)
    expected_counts = exact.results["scores"]["test"]
    # The penalty exceeds the beam, so every token is pruned at its first word boundary.
    lossy = MONOPHONES | {"decode.words.penalty": -30, "decode.words.beam": 1}
    run = toy.train(lossy, engine=engine)
    assert (run.directory / "htk/90_test_words_exact/lost.scp").read_text()
    assert run.results["no_hypothesis"] == []
    assert run.results["scores"]["test"] == expected_counts


def test_words_with_an_empty_output_symbol_are_not_scored(toy, engine):
    toy.lexicon["moo"] = ["[] m uw"]
    run = toy.train(MONOPHONES, engine=engine)
    assert run.results["scores"]["test"]["words"]["accuracy"] == 100
    assert "moo" not in read_hypotheses(run)


@pytest.fixture
def how_to_commands(toy, arpa, monkeypatch):
    """The arguments of each command of the how-to page, in a directory that has their files."""
    toy.add("speaker0/rare", "bee Ünï", "train", phonemes="b iy t iy")
    toy.lexicon["Ünï"] = ["t iy"]
    recipe = json.loads(toy.write_recipe().read_text("utf-8"))
    recipe |= {
        "hmm": {"contexts": "none", "mixtures": 1},
        "decode": {"phones": {"grammar": "none"}},
    }
    (toy.directory / "RECIPE").write_text(json.dumps(recipe))
    (toy.directory / "sentences.txt").write_text(
        f"{toy.rows[toy.sets['test'][0]]}\nFar, Ünï to.\n", "utf-8"
    )
    monkeypatch.chdir(toy.directory)
    page = HOW_TO_PAGE.read_text("utf-8").replace("\\\n", " ")
    return [
        [*shlex.split(line), "--jobs", "1"]
        for line in re.findall("^vsr-htk (.*)", page, re.MULTILINE)
    ]


def test_how_to_commands_run_on_the_builtin_engine(how_to_commands, cli):
    *commands, htk_command = how_to_commands
    for arguments in commands:
        result = cli(*arguments, "--engine", "builtin")
        assert result.status == 0, result.err
    assert len(read_results(Path("runs/arpa")).tuning) == len(LANGUAGE_MODEL_SCALES) * len(
        LANGUAGE_MODEL_PENALTIES
    )
    assert read_model_file(Path("runs/arpa/model.vsr")).header.searches["words"].beam == 250
    assert "contains 1 of the 9 test transcripts" in " ".join(read_results(Path("runs/text")).notes)

    result = cli(*htk_command, "--engine", "builtin", "--out", "refused")
    assert result.status != 0
    assert "decode.words.nbest" in result.err
    assert "decode.words.lattices" in result.err
    assert not Path("refused/htk").exists()


def test_htk_writes_nbest_lists_and_lattices_in_the_users_spelling(
    toy, how_to_commands, cli, htk_bin
):
    overrides = [
        "decode.words.grammar=sentences.txt",
        "decode.words.scale=1",
        "decode.words.penalty=0",
    ]
    result = cli(*how_to_commands[-1], *(f"--set={override}" for override in overrides))
    assert result.status == 0, result.err
    directory = Path("runs/arpa/hypotheses")
    rows = [row.values for row in read_table(directory / "test.words.nbest.csv", ["id", "rank"])]
    best = {f"{row['id']} {row['hypothesis']}" for row in rows if row["rank"] == "1"}
    assert best == set((directory / "test.words.txt").read_text("utf-8").splitlines())
    assert {row["rank"] for row in rows} == set("12345")
    lattices = [path.read_text() for path in (directory / "test.words.lattices").iterdir()]
    assert len(lattices) == len(toy.sets["test"])
    assert any(f"W={quote_name('ünï')}" in text for text in lattices)
