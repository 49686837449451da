extends: cappelletta2012.yaml
description: >-
  The study of Cappelletta and Harte (2012) on GRID. Run it with `vsr-htk sweep`, and give the
  corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: grid
split:
  by: utterance
  dev: 0.125
  test: 0.125
decode:
  phones:
    penalty: 0
published: []
