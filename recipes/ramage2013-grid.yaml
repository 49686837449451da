extends: ramage2013.yaml
description: The system of Ramage (2013) on GRID. Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: grid
split:
  by: utterance
  test: 0.125
  exclude_from_test: []
decode:
  words:
    grammar: auto
published: []
