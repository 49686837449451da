"""Subtitle, TextGrid and ELAN files, as the source of a long recording's utterances."""
