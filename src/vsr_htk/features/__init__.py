"""Feature extraction: utterances -> `inputs` -> `extractors` -> `transforms` -> vectors.

`extract.extract_features` and `learn.learn_features` fit a `frontend.Frontend` to the training
utterances and apply it to a corpus. A model file stores that front end.
"""
