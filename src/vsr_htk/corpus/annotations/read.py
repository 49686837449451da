"""Read one tier of an annotation file, and add its cues to a corpus as utterances."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from vsr_htk.corpus.annotations.cue import Cue, Tier
from vsr_htk.corpus.annotations.elan import read_elan
from vsr_htk.corpus.annotations.subtitles import read_subtitles
from vsr_htk.corpus.annotations.textgrid import read_textgrid
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.lang.text import normalise_text
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.messages import format_truncated_list


def add_annotated_utterances(
    corpus: Corpus, recording: Utterance, path: Path, tier_name: str
) -> None:
    """Add an utterance for every cue of a tier. An empty `tier_name` selects the only tier.

    Its id is the recording's, then the cue's times in milliseconds, so other cues never change it.
    """
    tier = _select_tier(path, _read_tiers(path, recording.video), tier_name)
    for cue in _merge_simultaneous_cues(tier.cues):
        start, end = cue.span
        id_ = f"{recording.id}/{round(1000 * start):08}-{round(1000 * end):08}"
        if id_ in corpus.speaker_by_id:
            raise InputError(path, f"the id {id_} is already used")
        words = normalise_text(cue.text)
        utterance = replace(recording, id=id_, words=words, span=cue.span, text=cue.text)
        location = f"the cue at {start:.3f} s of {path}"
        if cue.skip_reason:
            corpus.add_utterance(utterance, f"{location}: {cue.skip_reason}")
        elif not words:
            corpus.exclude_utterance(utterance, f"{location}: it contains no speech")
        elif not 0 <= start < end:
            corpus.add_utterance(
                utterance, f"{location}: its end, {end:.3f} s, is not after its start"
            )
        else:
            corpus.add_utterance(utterance)


def _read_tiers(path: Path, video: Path) -> list[Tier]:
    match path.suffix.lower():
        case ".srt" | ".vtt":
            return read_subtitles(path)
        case ".textgrid":
            return read_textgrid(path)
        case ".eaf":
            return read_elan(path, video)
    raise InputError(path, "an annotation file must end in .srt, .vtt, .TextGrid or .eaf")


def _select_tier(path: Path, tiers: list[Tier], name: str) -> Tier:
    tiers = [tier for tier in tiers if any(cue.text.strip() for cue in tier.cues)]
    if not tiers:
        raise InputError(path, "contains no cue, interval or annotation with text")
    matches = tiers
    if name:
        matches = (
            [tier for tier in tiers if tier.name == name]
            or [tier for tier in tiers if tier.name.casefold() == name.casefold()]
            or [tier for tier in tiers if tier.participant.casefold() == name.casefold()]
        )
    if len(matches) == 1:
        return matches[0]
    names = format_truncated_list([repr(tier.name) for tier in matches or tiers if tier.name])
    cause = "has several tiers or voices" if matches else f"has no tier or voice {name!r} with text"
    advice = f"set the `tier` column to one of {names}" if names else "leave `tier` empty"
    raise InputError(path, f"{cause}; {advice}")


def _merge_simultaneous_cues(cues: list[Cue]) -> list[Cue]:
    """Sort `cues` by time, and join those with equal times, such as a subdivision's words."""

    def get_milliseconds(cue: Cue) -> list[int]:
        return [round(1000 * time) for time in cue.span]

    merged = []
    for _, members in groupby(sorted(cues, key=get_milliseconds), get_milliseconds):
        group = list(members)
        skip_reason = next((cue.skip_reason for cue in group if cue.skip_reason), None)
        merged.append(Cue(group[0].span, " ".join(cue.text for cue in group), skip_reason))
    return merged
