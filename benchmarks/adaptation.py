"""Measure `adapt`: ten clips of each speaker adapt a model, and the speaker's others test it.

    python benchmarks/adaptation.py MODEL KIND CORPUS OUTPUT_DIRECTORY SPEAKER...

KIND is a `corpus.kind`. A test clip never has the sentence of an adaptation clip.
"""

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from ablation import format_gain

from vsr_htk.corpus.read import read_corpus
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.features.extract import apply_frontend
from vsr_htk.features.frontend import Frontend
from vsr_htk.htk.scoring import score
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.model_file import find_model_file, read_model_file
from vsr_htk.transcription.lipreader import Lipreader
from vsr_htk.utils.tables import write_csv

ADAPTATION_CLIP_COUNT = 10
OPTIONS = {"supervised": [], "unsupervised": ["--unsupervised"]}


def recognise_utterances(model, utterances, cache: Cache) -> dict[str, list[str]]:
    """An unusable clip has an empty hypothesis."""
    stored, reader = read_model_file(find_model_file(model)), Lipreader(model)
    frontend = Frontend.from_stored(stored.header.frontend, stored.arrays)
    features = apply_frontend(utterances, frontend, cache, Workers(1))
    return {each.id: [] for each in utterances} | {
        id_: reader.transcribe_vectors(features.load_vectors(id_), id_).text.split()
        for id_ in features.sources
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "kind"):
        parser.add_argument(name)
    for name in ("corpus", "output_directory"):
        parser.add_argument(name, type=Path)
    parser.add_argument("speakers", nargs="+")
    parser.add_argument("--modes", nargs="+", choices=OPTIONS, default=list(OPTIONS))
    parser.add_argument("--cache", type=Path, help="by default, one in the output directory")
    arguments = parser.parse_args()
    corpus = read_corpus(CorpusSettings(kind=arguments.kind, root=arguments.corpus))
    directory = arguments.output_directory
    cache = Cache(arguments.cache or directory / "cache")

    references, hypotheses = {}, defaultdict(dict)
    for speaker in arguments.speakers:
        utterances = [each for each in corpus.utterances if each.speaker == speaker]
        np.random.default_rng(0).shuffle(utterances)
        clips = utterances[:ADAPTATION_CLIP_COUNT]
        test_clips = [each for each in utterances if each.words not in {c.words for c in clips}]
        rows = [(each.id, speaker, each.video, " ".join(each.words)) for each in clips]
        manifest = directory / f"{speaker}.csv"
        write_csv(manifest, [("id", "speaker", "video", "text"), *rows])
        speaker_references = {each.id: each.words for each in test_clips}
        references |= speaker_references
        for mode in ("unadapted", *arguments.modes):
            model, start_time = arguments.model, time.perf_counter()
            if mode in OPTIONS:
                model = directory / f"{speaker}-{mode}.vsr"
                command = ["adapt", arguments.model, manifest, "--out", model, *OPTIONS[mode]]
                subprocess.run([sys.executable, "-m", "vsr_htk", *command], check=True)
            seconds = time.perf_counter() - start_time
            recognised = recognise_utterances(model, test_clips, cache)
            hypotheses[mode] |= recognised
            accuracy = score(speaker_references, recognised).counts.accuracy
            print(f"{speaker} {mode}: {accuracy:.1f}, adapted in {seconds:.0f} s", flush=True)

    baseline = score(references, hypotheses["unadapted"])
    print(
        f"unadapted: {baseline.counts.accuracy:.1f} of {sum(map(len, references.values()))} words"
    )
    for mode in arguments.modes:
        adapted = score(references, hypotheses[mode])
        print(f"{mode}: {adapted.counts.accuracy:.1f}, gain {format_gain(baseline, adapted)}")


if __name__ == "__main__":
    main()
