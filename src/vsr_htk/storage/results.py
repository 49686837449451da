"""The typed content of a run's results.json."""

from pathlib import Path
from typing import Literal

from pydantic import Field, computed_field

from vsr_htk.storage.formats import Document, Record, read_document

RESULTS_FILE = "results.json"


class ScoreRecord(Record):
    """HResults' counts. `correct` and `accuracy` are percentages, and None if N is 0."""

    N: int
    H: int
    S: int
    D: int
    I: int  # noqa: E741
    correct: float | None
    accuracy: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def wer(self) -> float | None:
        """The error rate as a percentage: of words, or of units in the task `phones`."""
        return 100 * (self.S + self.D + self.I) / self.N if self.N else None


class ChosenParameters(Record):
    mixtures: int | str
    """A count, or `per-class`."""
    penalty: float
    scale: float | None = None
    """None where the file has no such key."""
    audio_weight: float | None = None
    """The audio stream's weight; the video stream has 1 minus it. None with one stream."""


class SnrWeight(Record):
    """The audio stream's weight that is best on dev at one SNR, in dB."""

    snr: float | Literal["clean"]
    audio_weight: float = Field(ge=0, le=1)


class AudioRecord(Record):
    """How a system used the audio, and the noise in which it was scored."""

    streams: list[str]
    """`video`, `audio` or both. A stream whose weight is fixed at 0 is not listed."""
    noise: str
    snr: float | Literal["clean"]
    weights_by_snr: dict[str, list[SnrWeight]] = Field(default_factory=dict)
    """By task."""


class StreamUsage(Record):
    """How one utterance was decoded."""

    streams: list[str]
    snr: float | None
    """Estimated, in dB. None without audio."""
    audio_weight: float | None


class TuningRecord(ScoreRecord, ChosenParameters):
    """The dev scores of one combination of decoding parameters."""

    task: str


class IterationRecord(Record):
    """One HERest pass. `log_likelihood` is the mean per frame."""

    step: str
    mixtures: int
    log_likelihood: float
    frames: int
    utterances: int


class UnitInventory(Record):
    kind: Literal["phonemes", "visemes"]
    map: str | None
    labels: list[str]


class UtteranceCounts(Record):
    given: int
    used: int


class SkipRecord(Record):
    id: str
    set: str
    stage: str
    reason: str


class MissingHypothesis(Record):
    id: str
    set: str
    task: str


class FeatureFormat(Record):
    dimension: int
    rate: float
    """Vectors per second."""


class ModelSize(Record):
    """The size of the tested acoustic model. Tied states count once, silence included."""

    states: int
    gaussians: int
    trees: int | None
    """The number of decision trees, one per unit and state position; None for monophones."""
    tied_states: int | None
    """The number of their leaves."""


class TrainingDataUsage(Record):
    """The fraction, from 0 to 1, of the training set that the models were trained on."""

    utterances: float
    phonemes: float
    """Counted in first pronunciations."""


class CoverageRecord(Record):
    """How well the vocabulary and the language model fit the references of one set."""

    words: int
    oov_words: int
    oov_rate: float | None
    """The percentage of `words` that are out of vocabulary."""
    perplexity: float | None


class LanguageModelRecord(Record):
    kind: str
    """`arpa`, `slf`, `text`, `bigram`, `loop` or `grammar`; in an evaluation, `model`."""
    vocabulary: int
    sets: dict[str, CoverageRecord]


class SetOverlap(Record):
    """What a test set has in common with one set of its model's data."""

    utterances: list[str]
    """The ids of the evaluated utterances whose content is in that set."""
    speakers: list[str]
    """The evaluated speakers whose names are in that set."""


class EvaluationRecord(Record):
    """What `evaluate` scored. `model` and `corpus` are paths."""

    model: str
    corpus: str
    overlap: dict[str, SetOverlap] | None
    """By set; None if the model file does not record its data."""
    streams: dict[str, StreamUsage] = Field(default_factory=dict)
    """By id, for a model with an audio stream."""


class RunResults(Document):
    resubstitution: bool = False
    """Whether the `test` scores are those of the training data."""
    engine: str
    name: str
    synthetic: bool
    planted: dict[str, list[str]] | None
    published: list[str] = Field(default_factory=list)
    """The published results to compare with: names of packaged matrices, or paths of CSV files."""
    units: UnitInventory
    scores: dict[str, dict[str, ScoreRecord]]
    """By set and task."""
    unadapted_scores: dict[str, dict[str, ScoreRecord]] = Field(default_factory=dict)
    """As `scores`, before speaker adaptation; empty without it."""
    sentence_accuracy: dict[str, dict[str, float | None]] = Field(default_factory=dict)
    """By set and task, the percentage of utterances without an error."""
    language_model: LanguageModelRecord | None = None
    """None if no words were decoded."""
    evaluation: EvaluationRecord | None = None
    """None in a training run."""
    pretraining_overlap: SetOverlap | None = None
    """The test clips and speakers that the network was pretrained on; None if it was not."""
    model: ModelSize | None = None
    """None where the file has no such key, like `training_data_used`."""
    training_data_used: TrainingDataUsage | None = None
    utterances: dict[str, UtteranceCounts]
    skipped: list[SkipRecord]
    no_hypothesis: list[MissingHypothesis]
    chosen: dict[str, ChosenParameters]
    """By task."""
    tuning: list[TuningRecord]
    training: list[IterationRecord]
    notes: list[str]
    tracking: dict[str, dict[str, int]]
    """Counts of clips and frames, by speaker."""
    video_warnings: dict[str, str] = Field(default_factory=dict)
    """By id, the damage or the second talker in a clip that was used."""
    features: FeatureFormat
    audio: AudioRecord | None = None
    """None without the feature set `mfcc`."""
    seconds: dict[str, float]
    step_seconds: dict[str, float]
    versions: dict[str, str]
    checksums: dict[str, str]


def read_results(run_directory: Path) -> RunResults:
    return read_document(run_directory / RESULTS_FILE, "results", RunResults)
