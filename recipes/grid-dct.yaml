description: A plain DCT system for GRID. Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: grid
features:
  sets: dct
  rate: 50
hmm:
  contexts: cross-word
  mixtures: [1, 2, 4, 8]
decode:
  phones:
    penalty: -20
