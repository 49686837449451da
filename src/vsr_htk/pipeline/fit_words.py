"""Evaluation of the word fitter on the phoneme hypotheses of a run."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from vsr_htk.analysis.sources import read_run
from vsr_htk.analysis.transcript_files import read_transcripts
from vsr_htk.fitting.comparison import CostsResult, SetTranscripts, compare_costs
from vsr_htk.fitting.fit import phonemes_of
from vsr_htk.htk.network_grammar import read_grammar
from vsr_htk.lang.map_files import load_map
from vsr_htk.storage.results import read_results
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text


@dataclass(frozen=True)
class WordFitterResults:
    """The results of `compare_costs` and their conditions. The field names are JSON keys."""

    resubstitution: bool
    """Whether the test set is the training data."""
    trials: list[CostsResult]
    viseme_map: str
    vocabulary: int
    grammar: bool
    decoder_accuracy: float | None
    """The word accuracy of the run's own decoder, whose input is the feature vectors."""


def measure_word_fitter(
    run_directory: Path, viseme_map: str | None = None, free: bool = False
) -> WordFitterResults:
    """Fit words to a run's test phonemes, constrained by its grammar, if any, unless `free`."""
    source = read_run(run_directory, "test")
    if source.unit != "phonemes":
        raise InputError(
            run_directory, f"recognised {source.unit}, and the word fitter needs phonemes"
        )
    lexicon = read_run_lexicon(run_directory)
    visemes = (
        source.maps[0] if source.maps and not viseme_map else load_map(viseme_map or "traditional")
    )
    phonemes = sorted(phonemes_of(lexicon))
    visemes.require_phonemes(phonemes)
    grammar_path = run_directory / "grammar.txt"
    network = read_grammar(grammar_path).network() if grammar_path.exists() and not free else None
    dev, test = (read_set_transcripts(run_directory, name) for name in ("dev", "test"))
    word_scores = source.utterances.get("words")
    return WordFitterResults(
        read_results(run_directory).resubstitution,
        compare_costs(dev, test, lexicon, visemes.partition_labels(phonemes), network),
        visemes.name,
        len(lexicon),
        network is not None,
        word_scores.counts.accuracy if word_scores else None,
    )


def read_set_transcripts(run_directory: Path, set_name: str) -> SetTranscripts:
    relative_paths = [
        f"references/{set_name}.words.txt",
        f"references/{set_name}.phones.txt",
        f"hypotheses/{set_name}.phones.txt",
    ]
    if missing := [path for path in relative_paths if not (run_directory / path).exists()]:
        raise InputError(
            run_directory,
            f"has no {missing[0]}; the word fitter needs a run that decoded both words and "
            "phonemes, on a dev set and on a test set",
        )
    return SetTranscripts(*(read_transcripts(run_directory / path) for path in relative_paths))


def read_run_lexicon(run_directory: Path) -> dict[str, list[list[str]]]:
    """Read lexicon.txt verbatim; the reader of users' dictionaries would normalise it again."""
    lexicon = defaultdict(list)
    for word, *phonemes in filter(
        None, map(str.split, read_text(run_directory / "lexicon.txt").split("\n"))
    ):
        lexicon[word].append(phonemes)
    return dict(lexicon)
