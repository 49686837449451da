import json
import random

import pytest
from typer.testing import CliRunner

from vsr_htk.cli.main import app
from vsr_htk.htk.scoring import Counts
from vsr_htk.pipeline.fit_words import measure_word_fitter
from vsr_htk.storage.results import RunResults
from vsr_htk.utils.errors import VsrError

LEXICON = {"bat": "b ae t", "mat": "m ae t", "fit": "f ih t"}


def write_results(directory, resubstitution):
    scores = dict.fromkeys(("words", "phones"), Counts(H=1).to_dict())
    results = RunResults(
        resubstitution=resubstitution,
        engine="builtin",
        name="run",
        synthetic=False,
        planted=None,
        units={"kind": "phonemes", "map": None, "labels": []},
        scores={"dev": scores, "test": scores},
        features={"dimension": 1, "rate": 100},
        **{key: [] for key in ("skipped", "no_hypothesis", "tuning", "training", "notes")},
        **{key: {} for key in ("utterances", "chosen", "tracking", "versions", "checksums")},
        seconds={},
        step_seconds={},
    )
    (directory / "results.json").write_text(results.model_dump_json())


@pytest.fixture
def run_directory(tmp_path):
    """A recogniser that always reports /m/ as /p/, which no word has."""
    generator = random.Random(0)
    for name in ("dev", "test"):
        words = [generator.choices(list(LEXICON), k=2) for _ in range(30)]
        phones = [" ".join(map(LEXICON.get, item)) for item in words]
        files = {
            f"references/{name}.words.txt": map(" ".join, words),
            f"hypotheses/{name}.words.txt": map(" ".join, words),
            f"references/{name}.phones.txt": phones,
            f"hypotheses/{name}.phones.txt": [item.replace("m", "p") for item in phones],
        }
        for file, rows in files.items():
            (tmp_path / file).parent.mkdir(exist_ok=True)
            (tmp_path / file).write_text("".join(f"u{n} {row}\n" for n, row in enumerate(rows)))
    (tmp_path / "lexicon.txt").write_text("".join(f"{w} {p}\n" for w, p in LEXICON.items()))
    (tmp_path / "grammar.txt").write_text("$w = bat | mat | fit; ( sil $w $w sil )")
    write_results(tmp_path, resubstitution=False)
    return tmp_path


@pytest.mark.parametrize("free", [False, True])
def test_only_phoneme_confusions_correct_a_systematic_error(run_directory, free):
    results = measure_word_fitter(run_directory, "jeffers", free)
    learned, *others = results.trials
    assert results.grammar != free
    assert learned.scores.accuracy == 100
    assert [other.lead.interval[0] > 0 for other in others] == [True] * 3


def test_nothing_is_learned_from_the_test_set(run_directory):
    (run_directory / "hypotheses/dev.phones.txt").write_bytes(
        (run_directory / "references/dev.phones.txt").read_bytes()
    )
    assert measure_word_fitter(run_directory).trials[0].scores.accuracy < 90


def test_a_run_without_a_dev_set_is_rejected(run_directory):
    (run_directory / "hypotheses/dev.phones.txt").unlink()
    with pytest.raises(VsrError, match="on a dev set"):
        measure_word_fitter(run_directory)


def test_the_command_prints_a_table_or_the_fitted_words(run_directory):
    assert (
        "100.0 (100.0 to 100.0)"
        in CliRunner().invoke(app, ["fit-words", str(run_directory)]).output
    )
    document = json.loads(
        CliRunner().invoke(app, ["fit-words", str(run_directory), "--json"]).output
    )
    reference = (run_directory / "references/test.words.txt").read_text().split()[1:3]
    assert document["trials"][0]["words"]["u0"] == reference


@pytest.mark.parametrize("resubstitution", [False, True])
def test_resubstitution_is_stated_first(run_directory, resubstitution):
    write_results(run_directory, resubstitution)
    table = CliRunner().invoke(app, ["fit-words", str(run_directory)]).output
    assert table.startswith("The test set is the training data") == resubstitution
    document = json.loads(
        CliRunner().invoke(app, ["fit-words", str(run_directory), "--json"]).output
    )
    assert list(document.items())[:2] == [("format", 1), ("resubstitution", resubstitution)]
