extends: grid-best.yaml
description: >-
  A speaker-independent system for Lombard GRID. Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: lombard-grid
split:
  train: splits/lombard-grid-train.txt
  dev: splits/lombard-grid-dev.txt
  test: splits/lombard-grid-test.txt
features:
  # These are the speakers that the network was pretrained on, so it is used unchanged.
  tandem: {pretrained: true, steps: 0, mirror: false}
timed_labels:
  source: corpus
hmm:
  variance_floor: 0.5
decode:
  phones:
    penalty: -20
