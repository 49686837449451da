import shutil

import numpy as np
import pytest

import vsr_htk
from support.videos import write_video
from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.readers.grid import decode_sentence
from vsr_htk.corpus.synthetic.clips import plan_clips
from vsr_htk.features.transforms.projection import Projection
from vsr_htk.storage.model_file import find_model_file, read_model_file
from vsr_htk.transcription.task_models import TaskModels
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.video.decode import read_frames

GRID_SENTENCE = "bin blue at f two now"


@pytest.fixture(scope="module")
def rows(drawn, tmp_path_factory):
    """The video and text of five clips, as a camera with another gamma records them."""
    corpus, directory = load_recipe(drawn.recipe).corpus, tmp_path_factory.mktemp("camera")
    rows = []
    for index, clip in enumerate(plan_clips(corpus.synthetic, corpus.root)[:5]):
        images = [255 * (frame.to_rgb() / 255) ** 2.2 for frame in read_frames(clip.video)]
        video = write_video(directory / f"{index}.mp4", np.uint8(images))
        rows.append((video, " ".join(clip.generate_words())))
    return rows


def write_manifest(path, rows, has_text=True):
    lines = [("id", "speaker", "video", "text")]
    lines += [(video.stem, "new", str(video), text) for video, text in rows]
    path.write_text("".join(",".join(line[: 3 + has_text]) + "\n" for line in lines))
    return path


def compute_mean_log_likelihood(model, video):
    """Return the mean over the frames of the best state's log likelihood."""
    models = TaskModels(read_model_file(find_model_file(model)), "words", 0.02)
    return models.score_states(vsr_htk.Lipreader(model).extract_features(video)).max(0).mean()


@pytest.mark.parametrize("unsupervised", [False, True])
def test_cmllr_fits_a_held_out_clip_of_a_new_camera(drawn, rows, tmp_path, unsupervised):
    *adaptation_rows, (held_out_video, _) = rows
    manifest = write_manifest(tmp_path / "new.csv", adaptation_rows, has_text=not unsupervised)
    result = vsr_htk.adapt(
        drawn.directory, manifest, tmp_path / "new.vsr", unsupervised=unsupervised
    )
    assert (result.method, result.used, result.skipped) == ("CMLLR", list("0123"), {})
    before, after = (
        compute_mean_log_likelihood(model, held_out_video)
        for model in (drawn.directory, result.path)
    )
    assert after > before + 1
    assert len(read_model_file(result.path).header.sets["adaptation"].clips) == 4


def test_adapt_names_each_unused_clip_and_replaces_no_other_file(cli, drawn, rows, tmp_path):
    (video, text), (second_video, _), (third_video, _) = rows[:3]
    bad_rows = [(second_video, "zzyzxq"), (third_video, ""), (tmp_path / "gone.mp4", text)]
    manifest = write_manifest(tmp_path / "new.csv", [(video, text), rows[3], *bad_rows])
    model = shutil.copy(drawn.directory / "model.vsr", tmp_path / "old.vsr")

    result = cli("adapt", model, manifest, "--out", tmp_path / "new.vsr")

    assert result.status == 0 and "2 of 5 clips" in result.out
    for expected in ("zzyzxq", "the transcript is empty", "the video is missing"):
        assert expected in result.err
    for out in (model, manifest):
        with pytest.raises(UsageError, match="left as it is"):
            vsr_htk.adapt(model, manifest, out)
    with pytest.raises(InputError, match="too little video"):
        vsr_htk.adapt(model, write_manifest(manifest, [(video, text)]), tmp_path / "other.vsr")
    with pytest.raises(InputError, match="--unsupervised"):
        vsr_htk.adapt(model, write_manifest(manifest, [(video, "")]), tmp_path / "other.vsr")


def test_adapting_the_shipped_model_changes_only_spatial_layers(rows, tmp_path, monkeypatch):
    monkeypatch.setattr("vsr_htk.nn.batches._FRAMES_PER_BATCH", 48)
    video = rows[0][0]
    manifest = write_manifest(tmp_path / "new.csv", [(video, GRID_SENTENCE)])
    path = vsr_htk.adapt("grid", manifest, tmp_path / "new.vsr").path
    before, after = (read_model_file(find_model_file(model)) for model in ("grid", path))
    changed = {k for k in before.arrays if not np.array_equal(before.arrays[k], after.arrays[k])}
    assert "tandem/0/picture0.kernel" in changed
    assert not any(name.startswith(("tandem/0/scores", "scores/")) for name in changed)
    assert after.search_files == before.search_files and after.header.notice


def test_adapting_the_shipped_model_corrects_words_of_a_real_speaker(
    data_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr("vsr_htk.nn.batches._FRAMES_PER_BATCH", 96)
    videos = sorted(data_directory.glob("grid/s2/*.mp4"))[:3]
    references = [decode_sentence(video.stem) for video in videos]
    manifest = write_manifest(
        tmp_path / "new.csv", zip(videos, map(" ".join, references), strict=True)
    )
    path = vsr_htk.adapt("grid", manifest, tmp_path / "new.vsr", jobs=1).path
    readers = map(vsr_htk.Lipreader, ("grid", path))
    hypotheses = [[reader.transcribe(video).text.split() for video in videos] for reader in readers]
    old_count, new_count = np.equal(hypotheses, references).sum(axis=(1, 2))
    assert new_count > old_count


def test_composed_projection_equals_both_in_turn():
    rng = np.random.default_rng(0)
    first, second = (
        Projection(rng.normal(size=rows), rng.normal(size=(rows, 3))) for rows in (5, 3)
    )
    samples = rng.normal(size=(4, 5))
    assert first.compose_with(second)(samples) == pytest.approx(second(first(samples)))
