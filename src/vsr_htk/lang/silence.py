"""The labels of silence models and sentence boundaries."""

SIL = "sil"
SP = "sp"
SENTENCE_START = "SENT-START"
SENTENCE_END = "SENT-END"
PAUSE = "PAUSE"

SILENCES = frozenset({SIL, SP})
