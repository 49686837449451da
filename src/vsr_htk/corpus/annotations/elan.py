"""ELAN annotation files."""

from pathlib import Path
from urllib.parse import unquote

from pympi import Eaf

from vsr_htk.corpus.annotations.cue import Cue, Tier
from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError


def read_elan(path: Path, video: Path) -> list[Tier]:
    """Return the tiers, with their times on the timeline of `video`."""
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        origin = _get_time_origin(document, video)
        return [
            Tier(name, _read_cues(document, name, origin), attributes.get("PARTICIPANT", ""))
            for name, (_, _, attributes, _) in document.tiers.items()
        ]
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error
    except Exception as error:  # pympi raises the base class for invalid XML.
        raise InputError(path, f"is not a valid ELAN file ({error!r})") from error


def _get_time_origin(document: Eaf, video: Path) -> int:
    """Return the milliseconds into `video` at which the annotations' time 0 lies."""

    def rank_descriptor(descriptor: dict[str, str]) -> tuple[bool, bool]:
        url = Path(unquote(descriptor.get("MEDIA_URL", "")))
        return descriptor.get("MIME_TYPE", "").startswith("video"), url.stem == video.stem

    descriptors: list[dict[str, str]] = document.media_descriptors or [{}]
    descriptor = max(descriptors, key=rank_descriptor)
    return int(descriptor.get("TIME_ORIGIN", 0))


def _read_cues(document: Eaf, tier_name: str, origin: int) -> list[Cue]:
    aligned, references, *_ = document.tiers[tier_name]
    texts = {id_: fields[2] for id_, fields in aligned.items()}
    texts |= {id_: fields[1] for id_, fields in references.items()}
    cues, previous_time = [], 0
    for id_, text in texts.items():
        start, end = (document.timeslots[slot] for slot in _find_time_slots(document, id_))
        skip_reason = None
        if start is None or end is None:
            start = end = previous_time if start is None else start
            skip_reason = "it is not aligned to the media; choose its parent tier"
        previous_time = end
        cues.append(Cue(Span((start + origin) / 1000, (end + origin) / 1000), text, skip_reason))
    return cues


def _find_time_slots(document: Eaf, annotation_id: str) -> tuple[str, str]:
    """Return the slots of an annotation or, on a symbolic tier, of its nearest aligned ancestor."""
    aligned, references, *_ = document.tiers[document.annotations[annotation_id]]
    if annotation_id in aligned:
        return aligned[annotation_id][:2]
    return _find_time_slots(document, references[annotation_id][0])
