"""Transforms that apply to the output of any extractor, and the learned tandem transform."""
