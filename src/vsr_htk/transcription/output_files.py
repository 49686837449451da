"""The output file of each video, in a directory that can also hold the user's files."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from vsr_htk.storage.outputs import OutputGuard


class TranscriptGuard(OutputGuard):
    """Also refuses to replace the transcript of another video that has the same name.

    `videos` has the video of each output name.
    """

    def __init__(self, directory: Path, videos: Mapping[str, Path], inputs: Iterable[Path]) -> None:
        super().__init__(directory, "transcribe", [*videos.values(), *inputs])
        self._videos = videos

    def write_transcript(self, name: str, text: str) -> None:
        digest = hashlib.sha256(text.encode()).hexdigest()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.check_names([name])
        self.record_digests({name: self._hash_with_video(name, digest)})
        self.write_file(name, text)

    def _hash_with_video(self, name: str, digest: str | None) -> str:
        video = os.path.relpath(self._videos[name].resolve(), self.directory.resolve())
        return hashlib.sha256(os.fsencode(f"{digest} {video}")).hexdigest()

    def _find_edit(self, name: str) -> str | None:
        if edit := super()._find_edit(name):
            return edit
        if self._hash_with_video(name, self._hash_existing(name)) not in self._digests[name]:
            return f"{self.directory / name} is the transcript of another video of the same name"
        return None
