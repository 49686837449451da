description: The most accurate GRID system. Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: grid
features:
  rate: 100
  # From the nostrils to below the chin, since the jaw tells much that the lips hide.
  region: {span: 1.2, drop: 0.12, width: 48, height: 60}
  learn: tandem
  # For hundreds of clips of one speaker, small networks from random weights learn fastest.
  tandem: {steps: 6000, networks: 2, dilated: true, mixup: 0.4, mirror: true}
# The audio times the training labels. Recognition never uses it.
timed_labels:
  source: audio
  teach_features: true
hmm:
  # The networks have seen the training clips, whose variances mislead; a high floor hides them.
  variance_floor: 2
  # The networks have dealt with coarticulation, so each phoneme of a word keeps its own states.
  contexts: word-internal
  tying: {split_threshold: 1, outlier_threshold: 1}
  mixtures: 1
