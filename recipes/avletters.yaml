description: >-
  Whole-word models of the 26 letters of AVLetters, in the usual protocol. Give the corpus with
  --set corpus.root=DIRECTORY.
corpus:
  kind: avletters
split:
  dev: 0
  test: ["*3"]
features:
  rate: 50
  learn: tandem
  tandem: {pretrained: true, steps: 600, networks: 2, mirror: true}
  # The frames' whole width, with the aspect ratio kept.
  region: {span: 1.5, drop: 0.1, use_whole_frame: false}
hmm:
  units: words
  states: 12
  mixtures: 1
  variance_floor: 0.5
