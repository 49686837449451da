import numpy as np

import vsr_htk
from vsr_htk.corpus.readers.grid import decode_sentence
from vsr_htk.nn.tandem import PRETRAINED_WEIGHTS_PATH, read_pretrained_arrays
from vsr_htk.storage.model_file import find_model_file, read_model_file
from vsr_htk.utils.resources import RECIPE_DIRECTORY


def test_shipped_model_has_the_pretrained_weights_which_are_under_10_mb():
    arrays = read_model_file(find_model_file("grid")).arrays
    for name, expected in read_pretrained_arrays().items():
        assert np.array_equal(arrays[f"tandem/0/{name}"], expected), (
            "run tools/pretraining/package.py"
        )
    assert PRETRAINED_WEIGHTS_PATH.stat().st_size < 10_000_000


def test_a_users_own_model_named_grid_takes_precedence_but_a_corpus_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped_path = find_model_file("grid")
    (tmp_path / "grid").mkdir()
    assert find_model_file("grid") == shipped_path
    (tmp_path / "grid/model.vsr").touch()
    assert find_model_file("grid").resolve() == tmp_path / "grid/model.vsr"


def test_transcribe_grid_reads_real_video_and_states_its_grammar(cli, data_directory):
    ids = (RECIPE_DIRECTORY / "splits/grid-s1-dev.txt").read_text().split()[:3]
    videos = [data_directory / f"grid/{id_}.mp4" for id_ in ids]
    result = cli("transcribe", "grid", videos[0])
    assert result.status == 0 and "only sentences of GRID's grammar" in result.err
    reader = vsr_htk.Lipreader("grid")
    hypotheses = [reader.transcribe(video).text.split() for video in videos]
    assert np.mean(np.equal(hypotheses, [decode_sentence(video.stem) for video in videos])) > 0.7


def test_evaluation_names_pretraining_clips_and_speakers(
    cli, data_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr("vsr_htk.pipeline.analyse._study_confusions", lambda *_: None)
    id_ = (RECIPE_DIRECTORY / "splits/grid-s1-train.txt").read_text().split()[0]
    video = data_directory / f"grid/{id_}.mp4"
    text = " ".join(decode_sentence(video.stem))
    (tmp_path / "a.csv").write_text(f"id,speaker,video,text\none,Bob,{video},{text}\n")
    result = cli("evaluate", "grid", tmp_path / "a.csv", "--out", tmp_path / "out", "--jobs", 1)
    output = " ".join(result.out.split())
    assert "1 of the 1 test clips were in the network's pretraining data" in output
    assert "not those of unseen speakers: Bob" in output
