"""Transcription of many videos with one model. An unreadable video does not stop the others."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.runtime.workers import Workers
from vsr_htk.transcription.lipreader import Lipreader
from vsr_htk.transcription.transcript import Transcript
from vsr_htk.utils.errors import InputError
from vsr_htk.video.settings import FaceSelection

# Starting a worker process takes about as long as transcribing this many short clips.
_VIDEOS_PER_WORKER = 20


class ReaderSettings(NamedTuple):
    """The arguments of `Lipreader`, which each worker process loads for itself."""

    model_path: Path
    face: FaceSelection | None = None
    cropped: bool = False
    stream: str | None = None


def transcribe_videos(
    reader: ReaderSettings, videos: Sequence[Path], text: str | None, phones: bool, jobs: int | None
) -> Iterator[Transcript | InputError]:
    """Yield each video's transcript or error, in the order of `videos`.

    If `text` is not None, it is force-aligned to each video, and `phones` is ignored.
    """
    with use_one_library_thread(), Workers(jobs) as workers:
        # Load the model first, so that an invalid model raises once instead of once per video.
        _load_lipreader.cache_clear()
        _load_lipreader(reader)
        transcribe_video = partial(_transcribe_video, reader, text, phones)
        if len(videos) < 2 * _VIDEOS_PER_WORKER and jobs is None:
            yield from map(transcribe_video, videos)
        else:
            for batch in batched(videos, workers.jobs * _VIDEOS_PER_WORKER, strict=False):
                yield from workers.map(transcribe_video, batch)


def get_model_notice(reader: ReaderSettings) -> str:
    return _load_lipreader(reader).notice


@cache
def _load_lipreader(reader: ReaderSettings) -> Lipreader:
    """Load the model once per process."""
    model_path, face, cropped, stream = reader
    return Lipreader(model_path, face=face, cropped=cropped, stream=stream)


def _transcribe_video(
    reader: ReaderSettings, text: str | None, phones: bool, video: Path
) -> Transcript | InputError:
    lipreader = _load_lipreader(reader)
    try:
        if text is None:
            return lipreader.transcribe(video, phones=phones)
        return lipreader.align(video, text)
    except InputError as error:
        return error
