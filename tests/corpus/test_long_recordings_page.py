"""The files and commands of docs/how-to/long-recordings.md."""

import json
import re
import shlex
from pathlib import Path

from support.videos import draw_talking_head, write_video

PAGE = Path(__file__).parents[2] / "docs/how-to/long-recordings.md"
FILE_BLOCK = re.compile(r"`([\w.]+)`[^`]*(?:`session\.mp4`)?:\n\n```\w+\n(.*?)```", re.DOTALL)


def test_commands_train_on_spans_of_one_recording(cli, empty_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "session.mp4", draw_talking_head(frame_count=150)[0])
    page = PAGE.read_text(encoding="utf-8")
    for name, content in FILE_BLOCK.findall(page):
        Path(name).write_text(content, encoding="utf-8")

    commands = re.findall("^vsr-htk (.*)", page, re.MULTILINE)
    validation, training = (cli(*shlex.split(command), "--jobs", 1) for command in commands)

    assert "Every utterance can be used." in validation.out, validation.err
    assert training.status == 0, training.err
    assert json.loads(Path("runs/session/results.json").read_text())["skipped"] == []
    ids = set(re.findall(r"session/[\d-]+", Path("runs/session/utterances.csv").read_text()))
    assert ids == {f"session/{start:08}-{start + 2000:08}" for start in (0, 2000, 4000)}
