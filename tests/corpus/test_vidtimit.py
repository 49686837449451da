"""VidTIMIT's misnamed clips, and the layouts of its copies."""

import pytest
import yaml

from vsr_htk.corpus.read import read_corpus
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.pipeline.init import write_starter_recipe

PROMPTS = {
    "sa1": "suit",
    "si1195": "dogs",
    "si1425": "fluent",
    "si1452": "poultry",
    "si1625": "uncomfortable",
    "si2028": "mask",
    "si2082": "milk",
}
MISNAMED_CLIPS = [
    ("mdbb0", "sx1195", "si1195"),
    ("mmdb1", "sx1625", "si1625"),
    ("mmdm2", "si1425", "si1452"),
    ("mmdm2", "si2028", "si2082"),
]


def create_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    lines = (f"{text} ({sentence_id})\n" for sentence_id, text in PROMPTS.items())
    (root / "PROMPTS.TXT").write_text("".join(lines))


def read_utterances(root):
    corpus = read_corpus(CorpusSettings(kind="vidtimit", root=root))
    assert corpus.unusable_utterances == []
    return corpus.utterances


@pytest.mark.parametrize(("speaker", "original_name", "sentence_id"), MISNAMED_CLIPS)
@pytest.mark.parametrize("video_is_renamed", [False, True])
@pytest.mark.parametrize("audio_is_renamed", [False, True])
def test_misnamed_clip_has_correct_words_and_its_file_name_as_id(
    tmp_path, speaker, original_name, sentence_id, video_is_renamed, audio_is_renamed
):
    video_name = sentence_id if video_is_renamed else original_name
    audio = f"{speaker}/audio/{sentence_id if audio_is_renamed else original_name}.wav"
    create_files(tmp_path, f"{speaker}/video/{video_name}/001", audio)
    [utterance] = read_utterances(tmp_path)
    assert utterance.id == f"{speaker}/{video_name}"
    assert utterance.words == (PROMPTS[sentence_id],)
    assert utterance.audio == tmp_path / audio


def test_corrections_do_not_apply_to_other_speakers(tmp_path):
    create_files(tmp_path, "mcem0/si1425.avi", "mcem0/si2028.avi", "MMDM2/SI2028.AVI")
    assert {utterance.id: utterance.words for utterance in read_utterances(tmp_path)} == {
        "mcem0/si1425": ("fluent",),
        "mcem0/si2028": ("mask",),
        "mmdm2/si2028": ("milk",),
    }


@pytest.mark.parametrize("root", [".", "fadg0"])
@pytest.mark.parametrize("video", ["fadg0/sa1.avi", "fadg0/video/sa1.avi"])
@pytest.mark.parametrize("audio", ["sa1.wav", "audio/sa1.wav", "video/sa1.wav", None])
def test_reads_one_avi_per_sentence(tmp_path, root, video, audio):
    audio = f"fadg0/{audio}" if audio else video
    create_files(tmp_path, video, audio, video.replace("sa1", "head"), "fadg0/notes.wav")
    [utterance] = read_utterances(tmp_path / root)
    assert (utterance.id, utterance.words) == ("fadg0/sa1", ("suit",))
    assert (utterance.video, utterance.audio) == (tmp_path / video, tmp_path / audio)


@pytest.mark.parametrize(
    ("video", "kind"),
    [
        ("fadg0/video/sa1/001", "vidtimit"),
        ("fadg0/video/sa1.avi", "vidtimit"),
        ("fadg0/sa1.avi", "vidtimit"),
        ("volunteers/01M/Clips/straightcam/sa1.mp4", "tcd-timit"),
        ("s1/bbaf2n.mpg", "grid"),
        ("s1/video/bbaf2n.mpg", "grid"),
    ],
)
def test_init_distinguishes_vidtimit_from_other_corpora(tmp_path, video, kind):
    create_files(tmp_path / "corpus", video)
    [recipe] = write_starter_recipe(tmp_path / "recipe.yaml", tmp_path / "corpus", None)
    assert yaml.safe_load(recipe.read_text())["corpus"]["kind"] == kind
