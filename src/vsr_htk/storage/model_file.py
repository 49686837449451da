"""The model file: a zip archive of JSON, HTK text files and arrays. It contains no code."""

import io
import json
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from vsr_htk.lang.contexts import Contexts
from vsr_htk.lang.lexicon import TextRules
from vsr_htk.plan.decode_settings import Task
from vsr_htk.storage.formats import Document, parse_document
from vsr_htk.storage.results import ModelSize, SnrWeight
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import replace_atomically
from vsr_htk.utils.settings import Section

MODEL_FILE = "model.vsr"
SHIPPED_MODEL_DIRECTORY = Path(__file__).parents[1] / "models"
MAX_UNCOMPRESSED_BYTES = 2_000_000_000
SEARCH_FILES = ("hmmdefs", "models.list", "dictionary", "network")
MONOPHONE_FILES = ("monophones/hmmdefs", "monophones/models.list")

_HEADER_MEMBER = "model.json"
_ARRAY_PREFIX = "frontend/"


class SearchHeader(Section):
    """The decoding parameters of one task."""

    contexts: Contexts
    penalty: float
    """The insertion penalty, HVite's `-p`."""
    scale: float
    """The language model scale, HVite's `-s`."""
    beam: float | None = None
    """HVite's `-t`, or None for an exact search."""
    audio_weight: float | None = Field(None, ge=0, le=1)
    """The audio stream's weight in the run's own condition; None with one stream."""
    weights_by_snr: tuple[SnrWeight, ...] = ()


class SetRecord(Section):
    """The speakers of one set, and a fingerprint of the content of each of its clips."""

    speakers: tuple[str, ...]
    clips: tuple[str, ...]


class ModelHeader(Document):
    """The content of model.json.

    Unknown keys are rejected, because ignoring one could silently change what is recognised.
    """

    model_config = ConfigDict(extra="forbid")

    name: str
    frontend: dict[str, Any]
    """The serialised feature pipeline, without its arrays."""
    searches: dict[Task, SearchHeader] = Field(min_length=1)
    longest_utterance: int = Field(ge=1)
    """The maximum frame count of an utterance in the run's train, dev and test sets."""
    names: dict[Task, dict[str, str]]
    """By task, the original spelling of each HTK symbol."""
    lexicon: dict[str, tuple[tuple[str, ...], ...]]
    """The pronunciations of each word, in phonemes even if the model's units are visemes."""
    viseme_classes: dict[str, tuple[str, ...]] | None
    """The phonemes of each viseme, or None if the model's units are phonemes."""
    joins_next: tuple[str, ...]
    """The phonemes that take the viseme of the following phoneme."""
    sets: dict[str, SetRecord] | None = None
    """The train and dev sets, and any `adaptation` set; None where the file has no such key."""
    realigns_references: bool = False
    """Whether `MONOPHONE_FILES` are present, to choose the pronunciations of references."""
    text_rules: TextRules | None = None
    """None where the file has no such key: the language is then inferred from `lexicon`."""
    size: ModelSize | None = None
    """The run's `model` in results.json. It includes the states that no search uses."""
    notice: str = ""
    """What the model's author wants every user to know, such as its limits."""


@dataclass(frozen=True)
class ModelFile:
    header: ModelHeader
    arrays: Mapping[str, np.ndarray]
    """The fitted arrays of the feature pipeline, by name."""
    search_files: Mapping[str, bytes]
    """The content of each task's `SEARCH_FILES`, keyed by `TASK/FILE`."""

    def parse_search_file[Value](self, name: str, read_file: Callable[[Path], Value]) -> Value:
        """Apply `read_file` to a temporary copy of `search_files[name]`."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            path = Path(temporary_directory, "member")
            path.write_bytes(self.search_files[name])
            try:
                return read_file(path)
            except InputError as error:
                raise VsrError(f"{name} {error.cause}") from error


def find_model_file(model: str | Path) -> Path:
    """Return the file of `model`: a model file, a run directory or a shipped model's name."""
    path = Path(model, MODEL_FILE) if Path(model).is_dir() else Path(model)
    shipped = {each.stem: each for each in SHIPPED_MODEL_DIRECTORY.glob("*.vsr")}
    return path if path.is_file() else shipped.get(str(model), path)


def write_model_file(path: Path, model: ModelFile) -> None:
    """Write `model` atomically. Equal models give identical bytes."""
    members = {
        _HEADER_MEMBER: model.header.model_dump_json(indent=1).encode(),
        **model.search_files,
    }
    for name, array in model.arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"{_ARRAY_PREFIX}{name}.npy"] = buffer.getvalue()
    with (
        replace_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w") as archive,
    ):
        for name, content in members.items():
            # An explicit ZipInfo has a constant timestamp instead of the current time.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_model_file(path: Path) -> ModelFile:
    """Read a model file into memory. No member name is ever used as a file system path."""
    try:
        with zipfile.ZipFile(path) as archive:
            byte_count = sum(member.file_size for member in archive.infolist())
            if byte_count > MAX_UNCOMPRESSED_BYTES:
                limit = f"the limit of {MAX_UNCOMPRESSED_BYTES:,}"
                raise InputError(path, f"unpacks to {byte_count:,} bytes, which exceeds {limit}")
            header_values = json.loads(archive.read(_HEADER_MEMBER))
            header = parse_document(header_values, path, "model", ModelHeader)
            arrays = {
                name.removeprefix(_ARRAY_PREFIX).removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
                if name.startswith(_ARRAY_PREFIX)
            }
            names = [f"{task}/{file}" for task in header.searches for file in SEARCH_FILES]
            names += MONOPHONE_FILES if header.realigns_references else ()
            return ModelFile(header, arrays, {name: archive.read(name) for name in names})
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror or error})") from error
    except (
        zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, RuntimeError, ValueError
    ) as error:  # fmt: skip
        raise InputError(path, f"is not a vsr-htk model file, or is damaged ({error})") from error
