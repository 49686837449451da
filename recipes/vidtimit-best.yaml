description: >-
  The most accurate phoneme recogniser for VidTIMIT, tested on the unseen speakers of ramage2013.
  Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: vidtimit
split:
  by: speaker
  # Every speaker says sa1 and sa2, so dev and test both omit them.
  dev: [faks0/si*, faks0/sx*, fcmh0/si*, fcmh0/sx*, mgwt0/si*, mgwt0/sx*, mpdf0/si*, mpdf0/sx*]
  test: [fdms0, fedw0, fjas0, fjem0, fpkt0, mabw0, mdbb0, mrgg0, mrjo0, mtmr0, mwbt0]
  exclude_from_test: [sa1, sa2]
features:
  rate: 100
  learn: tandem
  # In longer windows, the networks memorise the few training sentences.
  tandem: {pretrained: true, steps: 600, window: 24, networks: 2, triphones: 0, mirror: true}
# The audio times the training labels. Recognition never uses it.
timed_labels:
  source: audio
  teach_features: true
hmm:
  variance_floor: 0.5
  contexts: cross-word
  tying: {split_threshold: 500, outlier_threshold: 100}
  mixtures: 1
decode:
  words:
    grammar: none
  phones:
    grammar: bigram
    scale: [6, 12, 24]
    penalty: [-10, 5, 20]
