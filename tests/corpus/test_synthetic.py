import pickle
from collections import Counter, defaultdict
from dataclasses import replace

import av
import numpy as np
import pytest

from vsr_htk.corpus.label_patterns import match_label_patterns
from vsr_htk.corpus.read import read_corpus
from vsr_htk.corpus.settings import CorpusSettings, SyntheticSettings
from vsr_htk.corpus.synthetic.clips import Clip, list_pending_clips, plan_clips
from vsr_htk.corpus.synthetic.generate import write_clip
from vsr_htk.corpus.synthetic.language import CLASS_BY_PHONEME, LEXICON, PLANTED_CLASSES, SLOTS
from vsr_htk.htk.labels import read_mlf
from vsr_htk.video.decode import read_frames
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings

SETTINGS = SyntheticSettings(speakers=6, clips=1)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    clips = plan_clips(SETTINGS, tmp_path_factory.mktemp("synthetic"))
    for clip in clips:
        write_clip(pickle.loads(pickle.dumps(clip)))
    return clips


def read_images(clip):
    return np.array([frame.to_rgb() for frame in read_frames(clip.video)])


def read_audio(clip):
    with av.open(str(clip.video)) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


def read_contours(clip):
    return np.loadtxt(clip.contour_file, delimiter=",", skiprows=1)[:, 2:].reshape(-1, 100, 2)


def test_slot_words_have_distinct_visemes_and_balanced_phonemes():
    for words in SLOTS.values():
        assert len({tuple(map(CLASS_BY_PHONEME.get, LEXICON[word][0])) for word in words}) == len(
            words
        )
    phoneme_counts = Counter(
        phoneme for words in SLOTS.values() for word in words for phoneme in LEXICON[word][0]
    )
    assert all(
        len({phoneme_counts[phoneme] for phoneme in members}) == 1
        for members in PLANTED_CLASSES.values()
    )


def test_corpus_matches_generated_clips_and_labels(clips):
    corpus = read_corpus(CorpusSettings(kind="synthetic", root=clips[0].root, synthetic=SETTINGS))
    assert corpus.synthetic
    assert corpus.planted_classes == PLANTED_CLASSES
    for utterance, clip in zip(corpus.utterances, clips, strict=True):
        [(pattern, labels)] = read_mlf(clip.label_file).items()
        assert utterance.video.is_file()
        assert match_label_patterns(corpus, [pattern]) == {pattern: utterance.id}
        assert tuple(label.word for label in labels if label.word) == utterance.words


def test_clips_are_reproducible_and_written_once(clips, tmp_path):
    regenerated = replace(clips[0], root=tmp_path)
    write_clip(regenerated)
    modification_time = regenerated.video.stat().st_mtime_ns
    write_clip(regenerated)
    assert regenerated.video.read_bytes() == clips[0].video.read_bytes()
    assert regenerated.video.stat().st_mtime_ns == modification_time
    assert len(list_pending_clips(SETTINGS, tmp_path)) == 5
    assert len(list_pending_clips(SETTINGS.model_copy(update={"seed": 1}), tmp_path)) == 6


def test_swapping_phonemes_within_classes_changes_only_audio(clips, tmp_path):
    class SwappedClip(Clip):
        def generate_labels(self):
            replacements = {
                phoneme: members[index - 1]
                for members in PLANTED_CLASSES.values()
                for index, phoneme in enumerate(members)
            }
            return [
                label._replace(name=replacements.get(label.name, label.name))
                for label in super().generate_labels()
            ]

    swapped = SwappedClip(tmp_path, 0, 1, 1)
    write_clip(swapped)
    assert np.array_equal(read_images(swapped), read_images(clips[0]))
    assert np.abs(read_audio(swapped) / 2 - read_audio(clips[0]) / 2).mean() > 500


def test_each_phoneme_has_unique_frequencies_in_its_interval(clips):
    peaks_by_phoneme = defaultdict(list)
    for clip in clips:
        samples = read_audio(clip)
        for label in clip.generate_labels()[1:-1]:
            spectrum = np.abs(np.fft.rfft(samples[label.start // 625 : label.end // 625], 16_000))
            peaks_by_phoneme[label.name].append(
                (spectrum[:1000].argmax(), 1000 + spectrum[1000:].argmax())
            )
    centres = {name: np.log(peaks).mean(axis=0) for name, peaks in peaks_by_phoneme.items()}
    for name, peaks in peaks_by_phoneme.items():
        for log_peaks in np.log(peaks):
            assert min(centres, key=lambda other: np.abs(centres[other] - log_peaks).sum()) == name


@pytest.mark.parametrize("method", ["face", "nostrils"])
def test_locator_finds_mouth_on_every_skin_tone(clips, method):
    for clip in clips:
        located = locate(read_frames(clip.video), LocatorSettings(method=method))
        mouths = [mouth for _, mouth in located]
        corners = read_contours(clip)[:, [0, 50]].mean(axis=1)
        assert all(mouth.found for mouth in mouths)
        assert np.abs([(mouth.x, mouth.y) for mouth in mouths] - corners).mean() < 2
        if method == "nostrils":
            assert np.mean([mouth.from_nostrils for mouth in mouths]) > 0.9
