import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.corpus.label_patterns import match_label_patterns
from vsr_htk.corpus.read import load_corpus_language, read_corpus, scan_corpus
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.htk.labels import read_mlf
from vsr_htk.htk.network_grammar import parse_grammar
from vsr_htk.utils.errors import UsageError, VsrError

PROMPTS = "; A comment (sa2)\nShe had your suit. (sa1)\r\nThis was easy. (SX3)\n"
HEADER = "id,speaker,video,text\n"


def create_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def read_kind(kind, root, **settings):
    return read_corpus(CorpusSettings(kind=kind, root=root, **settings))


def get_ids(corpus):
    return [utterance.id for utterance in corpus.utterances]


def write_manifest(directory, text):
    (directory / "clips.csv").write_bytes(text.encode())
    return CorpusSettings(kind="manifest", root=directory / "clips.csv")


def test_grid_decodes_words_from_file_name(tmp_path):
    create_files(tmp_path, "s1/bbaf2n.mpg", "S2/SWWZZP.MPG")
    (tmp_path / "s1/bbaf2n.align").write_text("0 1 wrong\n")
    corpus = read_kind("grid", tmp_path)
    assert {utterance.id: " ".join(utterance.words) for utterance in corpus.utterances} == {
        "s1/bbaf2n": "bin blue at f two now",
        "s2/swwzzp": "set white with z zero please",
    }
    assert len(parse_grammar(corpus.grammar, "grid").words) == 51
    assert (load_corpus_language("grid").grammar, load_corpus_language("vidtimit").grammar) == (
        corpus.grammar,
        None,
    )


def test_grid_prefers_original_container_for_each_clip(tmp_path):
    create_files(tmp_path, "s1/bbaf2n.mp4", "s1/bbaf2n.mpg", "s1/._bbaf2n.mpg", "s2/bbaf2n.mp4")
    corpus = read_kind("grid", tmp_path)
    assert [(utterance.id, utterance.video.suffix) for utterance in corpus.utterances] == [
        ("s1/bbaf2n", ".mpg"),
        ("s2/bbaf2n", ".mp4"),
    ]
    assert corpus.unusable_utterances == []


@pytest.mark.parametrize(
    ("video", "root"),
    [
        ("s7/bbaf2n.mpg", "s7"),
        ("video/s7/bbaf2n.mpg", "."),
        ("s7/video/mpg_6000/bbaf2n.mpg", "."),
        ("s7_processed/bbaf2n.mpg", "."),
    ],
)
def test_grid_copies_give_the_same_ids(tmp_path, video, root):
    create_files(tmp_path, video)
    assert get_ids(read_kind("grid", tmp_path / root)) == ["s7/bbaf2n"]


def test_grid_marks_invalid_names_and_broken_symlinks_unusable(tmp_path):
    create_files(tmp_path, "s1/bbaf2n.mpg", "s1/bbaw2n.mpg")
    (tmp_path / "s1/bbaf3s.mpg").symlink_to("gone")
    (tmp_path / "s1/loop").symlink_to(tmp_path)
    corpus = read_kind("grid", tmp_path)
    skip_reasons = {unusable.id: unusable.skip_reason for unusable in corpus.unusable_utterances}
    assert get_ids(corpus) == ["s1/bbaf2n"]
    assert "does not encode" in skip_reasons["s1/bbaw2n"]
    assert "missing" in skip_reasons["s1/bbaf3s"]


def test_duplicate_clip_is_rejected(tmp_path):
    create_files(tmp_path, "s1/bbaf2n.mpg", "s1/copy/bbaf2n.mpg")
    with pytest.raises(VsrError, match="s1/bbaf2n occurs twice"):
        read_kind("grid", tmp_path)


def test_speakers_setting_filters_corpus(tmp_path):
    create_files(tmp_path, "s1/bbaf2n.mpg", "s2/bbaf2n.mpg", "s2/junk.mpg")
    corpus = read_kind("grid", tmp_path, speakers=["S1"])
    assert (list(corpus.speaker_by_id), corpus.unusable_utterances) == (["s1/bbaf2n"], [])
    with pytest.raises(VsrError, match="has no s3, only s1, s2"):
        read_kind("grid", tmp_path, speakers=["s3"])


def test_invalid_root_is_rejected_with_cause(tmp_path):
    with pytest.raises(VsrError, match="contains no grid corpus"):
        read_kind("grid", tmp_path)
    with pytest.raises(VsrError, match="is not a directory"):
        read_kind("grid", tmp_path / "absent")
    with pytest.raises(VsrError, match=r"corpus\.prompts"):
        read_kind("vidtimit", tmp_path)
    with pytest.raises(UsageError, match=r"corpus\.root"):
        read_kind("grid", None)


@pytest.mark.parametrize("root", [".", "fadg0"])
def test_vidtimit_pairs_frames_with_audio_and_prompts(tmp_path, root):
    frames = [f"fadg0/video/{name}/001" for name in ("sa1", "head", "head2", "si9999")]
    create_files(tmp_path, *frames, "fadg0/audio/sa1.wav", "fadg0/audio/sx3.wav")
    (tmp_path / "prompts.txt").write_text(PROMPTS)
    corpus = read_kind("vidtimit", tmp_path / root)
    [utterance] = corpus.utterances
    assert (utterance.id, utterance.words) == ("fadg0/sa1", ("she", "had", "your", "suit"))
    assert utterance.audio == tmp_path / "fadg0/audio/sa1.wav"
    assert corpus.genders == {"fadg0": "f"}
    skip_reasons = {unusable.id: unusable.skip_reason for unusable in corpus.unusable_utterances}
    assert skip_reasons.keys() == {"fadg0/si9999", "fadg0/sx3"}
    assert "no sentence si9999" in skip_reasons["fadg0/si9999"]


@pytest.fixture
def tcd_timit(tmp_path):
    for speaker in ("volunteers/01M", "lipspeakers/Lipspkr1"):
        create_files(
            tmp_path,
            *(f"{speaker}/Clips/{camera}/SA1.mp4" for camera in ("straightcam", "30degcam")),
        )
    (tmp_path / "PROMPTS.TXT").write_text(PROMPTS)
    return read_kind("tcd-timit", tmp_path)


def test_tcd_timit_reads_one_camera(tcd_timit):
    assert get_ids(tcd_timit) == ["Lipspkr1/sa1", "01M/sa1"]
    assert {utterance.video.parent.name for utterance in tcd_timit.utterances} == {"straightcam"}
    assert tcd_timit.genders == {"01M": "m"}


def test_labels_match_by_speaker_and_camera_from_any_machine(tcd_timit):
    posix_pattern = "/data/TCD/lipspeakers/Lipspkr1/Clips/straightcam/sa1.mp4"
    windows_pattern = r"D:\TCD\volunteers\01M\Clips\straightcam\sa1.rec"
    unmatched_patterns = [
        posix_pattern.replace("spkr1", "spkr2"),
        posix_pattern.replace("straight", "30deg"),
    ]
    assert match_label_patterns(
        tcd_timit, [*unmatched_patterns, posix_pattern, windows_pattern]
    ) == {
        posix_pattern: "Lipspkr1/sa1",
        windows_pattern: "01M/sa1",
    }
    assert match_label_patterns(tcd_timit, ["*/01M_sa1.lab"]) == {"*/01M_sa1.lab": "01M/sa1"}


def test_ambiguous_label_pattern_is_rejected(tcd_timit):
    with pytest.raises(VsrError, match="is ambiguous"):
        match_label_patterns(tcd_timit, ["*/sa1.lab"])


def test_label_patterns_match_manifest_ids(tmp_path):
    create_files(tmp_path, "a.mp4", "b.mp4")
    corpus = read_corpus(write_manifest(tmp_path, HEADER + "u.1,ann,a.mp4,hi\nu2,ann,b.mp4,hi\n"))
    patterns = {"/home/ann's/labels/u.1.lab": "u.1", "*/b.lab": "u2"}
    assert match_label_patterns(corpus, patterns) == patterns


def test_a_manifest_from_a_windows_spreadsheet_is_read(tmp_path):
    create_files(tmp_path, "my clips/é.mp4", "b.mp4")
    text = (
        "\ufeffMy corpus;;;;\r\nID;Speaker;Video;Text;Audio;Gender\r\n;;;;\r\n"
        'take 1;Anna;my clips\\e\u0301.mp4;"Hello; world";;Female\r\nu2;anna;b.mp4;Hi;b.wav;\r\n'
    )
    corpus = read_corpus(write_manifest(tmp_path, text))
    first, second = corpus.utterances
    assert (first.id, first.words) == ("take_1", ("hello", "world"))
    assert first.video.samefile(tmp_path / "my clips/é.mp4")
    assert (first.audio, second.audio) == (first.video, tmp_path / "b.wav")
    assert (second.speaker, corpus.genders) == ("Anna", {"Anna": "f"})


def test_unusable_rows_are_kept_with_skip_reason(tmp_path):
    create_files(tmp_path, "a.mp4")
    rows = f"u1,ann,a.mp4,?\nu2,ann,{'x' * 300}.mp4,hi\nu3,ann,,hi\n"
    corpus = read_corpus(write_manifest(tmp_path, HEADER + rows))
    assert list(corpus.speaker_by_id) == ["u1", "u2", "u3"]
    assert [unusable.words for unusable in corpus.unusable_utterances] == [(), ("hi",), ("hi",)]
    for unusable, cause in zip(
        corpus.unusable_utterances, ["empty", "missing", "line 4"], strict=True
    ):
        assert cause in unusable.skip_reason


def test_manifest_needs_no_video_with_supplied_features(tmp_path):
    settings = write_manifest(tmp_path, HEADER + "u1,ann,,hi\nu2,ann,gone.mp4,hi\n")
    assert get_ids(read_corpus(settings, needs_video=False)) == ["u1", "u2"]
    settings = write_manifest(tmp_path, "id,speaker,text\nu1,ann,hi\n")
    assert get_ids(read_corpus(settings, needs_video=False)) == ["u1"]


def test_all_manifest_errors_are_reported_together(tmp_path):
    settings = write_manifest(tmp_path, HEADER + "u1,a,v,x\nu1,b,v,x\n,a,v,x\nu2,,v,x\n")
    with pytest.raises(VsrError, match=r"(?s)line 3.*already on line 2.*line 4.*line 5"):
        read_corpus(settings)
    assert [unusable.id for unusable in scan_corpus(settings).unusable_utterances] == ["u1"]


def test_missing_columns_are_named(tmp_path):
    with pytest.raises(VsrError, match="missing: speaker, text"):
        read_corpus(write_manifest(tmp_path, "id,video\nu1,a.mp4\n"))


@given(st.text(',;"\n\\/ .~ab\0é') | st.text())
def test_arbitrary_manifest_gives_corpus_or_vsr_error(tmp_path, rows):
    try:
        corpus = scan_corpus(write_manifest(tmp_path, HEADER + rows))
    except VsrError:
        return
    assert len(corpus.speaker_by_id) == len(corpus.utterances) + len(corpus.unusable_utterances)
    assert all(id_.split() == [id_] for id_ in corpus.speaker_by_id)


@given(st.lists(st.text("ab1é", min_size=1), min_size=1, unique=True), st.sampled_from(",;\t|"))
def test_valid_manifest_is_accepted_with_any_separator(tmp_path, utterance_ids, separator):
    create_files(tmp_path, "a.mp4")
    text = HEADER + "".join(f"{id_},ann,a.mp4,hi\n" for id_ in utterance_ids)
    assert (
        get_ids(read_corpus(write_manifest(tmp_path, text.replace(",", separator))))
        == utterance_ids
    )


def test_grid_names_agree_with_the_corpus_alignments(data_directory):
    corpus = read_kind("grid", data_directory / "grid", speakers=["s1"])
    assert len(corpus.utterances) == 800
    for utterance in corpus.utterances:
        aligned = (
            (data_directory / f"grid/alignments/{utterance.id}.align").read_text().split()[2::3]
        )
        assert utterance.words == tuple(word for word in aligned if word not in ("sil", "sp"))


def test_real_vidtimit_and_tcd_timit_labels_are_read(data_directory, tmp_path):
    vidtimit = read_kind("vidtimit", data_directory / "vidtimit")
    assert (len(vidtimit.utterances), vidtimit.unusable_utterances) == (10, [])
    create_files(tmp_path, "lipspeakers/Lipspkr2/Clips/straightcam/sa2.mp4")
    corpus = read_kind("tcd-timit", tmp_path, prompts=data_directory / "vidtimit/PROMPTS.TXT")
    [pattern] = match_label_patterns(corpus, read_mlf(data_directory / "tcd-timit/lipspeakers.mlf"))
    assert pattern.endswith("Lipspkr2/Clips/straightcam/sa2.mp4")
