from pathlib import Path

import pytest

from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.pretraining import find_pretraining_overlap
from vsr_htk.corpus.split import split_corpus
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.utils.resources import RECIPE_DIRECTORY

TRAIN_IDS, DEV_IDS, TEST_IDS = (
    (RECIPE_DIRECTORY / f"splits/grid-s1-{subset}.txt").read_text().split()
    for subset in ("train", "dev", "test")
)
TRAIN_NAME, TEST_NAME = Path(TRAIN_IDS[0]).name, Path(TEST_IDS[0]).name


@pytest.mark.parametrize(
    ("speaker", "video", "has_speaker", "has_clip"),
    [
        ("s1", f"s1/{TRAIN_NAME}.mpg", True, True),
        ("Ann", f"S1_processed/{TRAIN_NAME.upper()}.MPG", True, True),
        ("s1", f"s1/video/mpg_6000/{TEST_NAME}.mpg", True, False),
        ("s10", f"s10/{TRAIN_NAME}.mpg", False, False),
        ("s2", f"s2/{TRAIN_NAME}.mpg", False, False),
        ("s1", "s1/clip01.mp4", False, False),
        ("Ann", "front/s2_l_bbim3a.mov", True, True),
        ("s5", "front/s5_l_bbim3a.mov", False, False),
        ("s10", "front/s10_p_bbim3a.mov", False, False),
    ],
)
def test_pretraining_data_is_recognised_by_file_name(speaker, video, has_speaker, has_clip):
    corpus = Corpus(speaker_by_id={"a": speaker}, video_by_id={"a": Path(video)})
    overlap = find_pretraining_overlap(corpus, ["a"])
    assert overlap == (["a"] * has_clip, [speaker] * has_speaker)


@pytest.mark.parametrize("pretrained", [True, False])
def test_fractions_avoid_pretraining_clips_only_with_the_pretrained_network(pretrained):
    ids = [*TRAIN_IDS, *DEV_IDS, *TEST_IDS]
    corpus = Corpus(
        speaker_by_id=dict.fromkeys(ids, "s1"), video_by_id={id_: Path(f"{id_}.mpg") for id_ in ids}
    )
    sets = split_corpus(
        corpus, load_recipe("grid-best", {"features.tandem.pretrained": pretrained}).split
    )
    assert [len(members) for members in sets.values()] == [640, 80, 80]
    assert set(TRAIN_IDS).isdisjoint(sets["dev"] + sets["test"]) == pretrained
