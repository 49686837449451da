"""Corpora as lists of utterances, with their pronunciations and splits."""
