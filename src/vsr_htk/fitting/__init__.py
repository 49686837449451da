"""The word fitter: from recognised phonemes to dictionary words."""
