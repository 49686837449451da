"""The generated corpus of `vsr_htk.corpus.synthetic`."""

from pathlib import Path

from vsr_htk.corpus.reader import CorpusReader
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.synthetic.language import LEXICON, PLANTED_CLASSES, SLOTS
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.lang.slot_grammar import format_slot_grammar


def _add_utterances(corpus: Corpus, root: Path, settings: CorpusSettings) -> None:
    """Add every planned clip, whether or not its video has been generated yet."""
    # This import loads NumPy, which inspecting a recipe's settings does not need.
    from vsr_htk.corpus.synthetic.clips import plan_clips

    for clip in plan_clips(settings.synthetic, root):
        utterance = Utterance(clip.id, clip.speaker, clip.video, clip.video, clip.generate_words())
        corpus.utterances.append(utterance)
        corpus.speaker_by_id[clip.id] = clip.speaker
        corpus.video_by_id[clip.id] = clip.video


READER = CorpusReader(
    add_utterances=_add_utterances,
    layout="a directory for the generated clips",
    root_type="generated",
    setting_names=("synthetic",),
    grammar=format_slot_grammar(SLOTS),
    pronunciations=LEXICON,
    planted_classes=PLANTED_CLASSES,
)
