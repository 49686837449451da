import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from support.videos import draw_talking_head, make_uniform_image, write_image, write_video
from vsr_htk.cli.lips import app
from vsr_htk.lips.classifiers import load_classifier
from vsr_htk.lips.contours import compute_contour_error
from vsr_htk.utils.errors import InputError, UsageError, VsrError
from vsr_htk.utils.output_names import derive_output_names
from vsr_htk.utils.sampling import StreamSampler
from vsr_htk.video.decode import read_frames

IMAGES, TRUE_CONTOURS = draw_talking_head()


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.avi", IMAGES)
    write_image(tmp_path / "still.png", IMAGES[5][:-1, :-1])


def run_command(command_line, jobs=1):
    return CliRunner().invoke(
        app, [*command_line.split(), "--jobs", str(jobs)], catch_exceptions=False
    )


def read_numeric_csv(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1, ndmin=2)


def compute_median_error(path):
    contours = read_numeric_csv(path)[:, 2:].reshape(-1, 100, 2)
    return np.median(
        [
            compute_contour_error(truth[::8], contour)
            for truth, contour in zip(TRUE_CONTOURS, contours, strict=True)
        ]
    )


def test_track_writes_contour_tables_for_videos_and_images():
    assert "31 of 31 frames" in run_command("track clip.avi still.png --out out").output
    assert sorted(path.name for path in Path("out").glob("*.csv")) == ["clip.csv", "still.csv"]
    header = Path("out/clip.csv").read_text().splitlines()[0].split(",")
    assert header == ["frame", "found", *(f"{axis}{i}" for i in range(100) for axis in "xy")]
    rows = read_numeric_csv("out/clip.csv")
    assert rows[:, :2].tolist() == [[frame, 1] for frame in range(30)]
    assert (rows[:, 2] == rows[:, 2::2].max(axis=1)).all()
    assert compute_median_error("out/clip.csv") < 3
    assert read_numeric_csv("out/quality/clip.csv")[25, :4].tolist() == [25, 1, 1, 0]


def test_overlays_preserve_frames_and_timestamps():
    write_video(Path("uneven.mkv"), IMAGES[:4, :-1, :-1], times=[0, 0.04, 0.2, 0.23])
    run_command("track uneven.mkv still.png --out out --overlay --inner")
    times = [frame.time for frame in read_frames(Path("out/overlays/uneven.mp4"))]
    assert times == pytest.approx([0, 0.04, 0.2, 0.23], abs=0.002)
    for name in ("overlays/still.png", "sheets/001.jpg"):
        pixels = next(read_frames(Path("out") / name)).to_rgb().astype(int)
        assert (pixels[..., 1] - pixels[..., 0] > 60).sum() > 30
    assert read_numeric_csv("out/inner/uneven.csv").shape == (4, 202)


def test_image_without_face_has_not_found_row():
    write_image(Path("wall.png"), make_uniform_image(200))
    assert (
        "wall.png: 1 of 1 frames flagged"
        in run_command("track wall.png --out out --overlay").output
    )
    row = read_numeric_csv("out/wall.csv")[0]
    assert row[1] == 0 and np.isnan(row[2:]).all()


def test_summary_has_the_skip_reason_of_videos_but_not_of_a_single_image():
    write_video(Path("frozen.avi"), [IMAGES[5]] * 10)
    write_image(Path("crop.png"), IMAGES[0, 100:160, 45:115])
    output = run_command("track frozen.avi crop.png still.png clip.avi --out out").output
    frozen, crop, still, clip = json.loads(Path("out/summary.json").read_text())["inputs"]
    assert "never moves" in frozen["skip_reason"] and "frozen.avi: Skipped" in output
    assert "--cropped" in crop["skip_reason"]
    assert still["skip_reason"] is clip["skip_reason"] is None
    assert "found in 1 of 1" in run_command("track crop.png --out out --cropped").output


def test_crops_are_exported_with_times_and_previews():
    write_video(Path("gap.mkv"), [*IMAGES[:3], IMAGES[0] * 0], times=[0, 0.04, 0.2, 0.24])
    run_command("track gap.mkv still.png --out out --crops --crop-size 40 30")
    with np.load("out/crops/gap.npz") as crops:
        rois = crops["rois"]
        assert (rois.shape, rois.dtype) == ((4, 30, 40), np.uint8)
        assert crops["times"] == pytest.approx([0, 0.04, 0.2, 0.24])
        assert crops["found"].tolist() == [True, True, True, False]
    assert 12 <= rois[0].mean(axis=1).argmin() <= 17  # The lips are the darkest rows.
    previews = [frame.to_grey() for frame in read_frames(Path("out/crops/gap.mp4"))]
    assert np.abs(np.array(previews, int) - rois).mean() < 4
    still = next(read_frames(Path("out/crops/still.png"))).to_grey()
    assert np.array_equal(still, np.load("out/crops/still.npz")["rois"][0])


@pytest.mark.parametrize(("face", "face_index"), [("left", 0), ("right", 1)])
def test_face_option_selects_the_face(face, face_index):
    write_image(Path("pair.png"), np.hstack([IMAGES[0], IMAGES[9]]))
    run_command(f"track pair.png --out out --face {face}")
    assert read_numeric_csv("out/pair.csv")[0, 2] // IMAGES.shape[2] == face_index


@pytest.mark.parametrize(
    ("command_line", "name"),
    [
        ("track still.png --out .", "still.csv"),
        ("track still.png --out .", "summary.json"),
        ("train clip.avi --out net.npz", "net.npz"),
        ("train clip.avi --out net.npz", "net-errors.csv"),
    ],
)
def test_users_file_is_not_overwritten(command_line, name):
    Path(name).write_text("mine")
    with pytest.raises(UsageError, match=name):
        run_command(command_line)
    assert Path(name).read_text() == "mine"


def test_track_continues_after_unreadable_input():
    Path("bad.mp4").write_text("not a video")
    with pytest.raises(VsrError, match="2 of 3 inputs"):
        run_command("track bad.mp4 clip.avi absent.jpg --out out --overlay")
    written = sorted(str(path) for path in Path("out").rglob("[!.]*") if path.is_file())
    assert [name for name in written if "clip" not in name] == [
        "out/sheets/001.jpg",
        "out/summary.json",
    ]
    summary = json.loads(Path("out/summary.json").read_text())["inputs"]
    assert [bool(entry["error"]) for entry in summary] == [True, False, True]
    assert len(read_numeric_csv("out/clip.csv")) == 30


def test_inputs_with_same_stem_have_separate_tables_for_any_job_count():
    write_video(Path("s2/clip.avi"), IMAGES[:7])
    assert "written as s2_clip.csv" in run_command("track clip.avi s2/clip.avi --out one").output
    run_command("track clip.avi s2/clip.avi --out two", jobs=2)
    for name, frame_count in (("clip.csv", 30), ("s2_clip.csv", 7)):
        assert len(read_numeric_csv(f"one/{name}")) == frame_count
        assert Path("one", name).read_bytes() == Path("two", name).read_bytes()


@given(st.lists(st.lists(st.sampled_from(["a", "A", "a_a", "a.b", "a_b"]), min_size=1, max_size=3)))
def test_output_names_are_unique_and_preserve_unique_stems(parts):
    paths = [Path(*path) for path in parts]
    names, stems = derive_output_names(paths), [path.stem.lower() for path in paths]
    assert len({name.lower() for name in names}) == len(paths)
    for path, name in zip(paths, names, strict=True):
        assert name == path.stem or stems.count(path.stem.lower()) > 1


@given(st.integers(1, 9), st.integers(0, 300))
def test_stream_sample_covers_whole_stream(count, length):
    sample = StreamSampler(count)
    for item in range(length):
        sample.add(item)
    assert len(set(sample.get_items())) == min(count, length)
    assert np.diff([0, *sample.get_items(), length]).max() <= 2 * length / count + 1


def test_colour_network_is_trained_on_inputs_and_saved():
    run_command("track clip.avi --out first --classifier colour")
    run_command("track clip.avi --out again --classifier first/colour.npz")
    assert compute_median_error("first/clip.csv") < 3
    assert Path("first/clip.csv").read_bytes() == Path("again/clip.csv").read_bytes()


def test_train_learns_from_contours_and_plots_its_error():
    header = ",".join(f"{axis}{i}" for i in range(100) for axis in "xy")
    Path("lips.csv").write_text(
        f"image,{header}\nstill.png,{','.join(map(str, TRUE_CONTOURS[5].ravel()))}"
    )
    assert "15-9-1" in run_command("train --contours lips.csv --out net.npz --epochs 40").output
    errors = read_numeric_csv("net-errors.csv")
    assert len(errors) == 41 and errors[-1, 1] < errors[0, 1] / 10
    assert Path("net-errors.png").read_bytes().startswith(b"\x89PNG")
    write_image(Path("later.png"), IMAGES[20])
    run_command("track later.png --out out --classifier net.npz --snake wrapping --force gvf")
    assert (
        compute_contour_error(
            TRUE_CONTOURS[20][::8], read_numeric_csv("out/later.csv")[0, 2:].reshape(-1, 2)
        )
        < 3
    )


def test_search_selects_sizes_with_minimum_held_out_error():
    run_command("train clip.avi --out net.npz --epochs 8 --search --first 1 2 --second 3 4")
    rows = read_numeric_csv("net-search.csv")
    assert rows[:, :2].tolist() == [[1, 3], [1, 4], [2, 3], [2, 4]]
    shape = load_classifier(Path("net.npz")).arrays["layer1.weights"].shape
    assert list(shape) == rows[rows[:, 3].argmin(), :2].tolist()


@pytest.mark.parametrize(
    ("command_line", "error", "message"),
    [
        ("track clip.avi --out out --classifier robus", UsageError, "robust, colour or a file"),
        ("track clip.avi --out out --classifier still.png", InputError, "not a lip classifier"),
        ("track clip.avi --out out --classifier colour --inner", UsageError, "inner contours"),
        ("train --out net.npz", UsageError, "Give either"),
        ("train clip.avi --out still.png", UsageError, "ends in .npz"),
        ("train clip.avi absent.avi --out net.npz", InputError, "absent.avi"),
        ("train still.png --out net.npz --search", VsrError, "at least two"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(command_line, error, message):
    with pytest.raises(error, match=message):
        run_command(command_line)
