description: The whole pipeline on drawn faces, with no corpus and no HTK. The data is synthetic.
corpus:
  kind: synthetic
split:
  dev: 0.1
  test: 0.3
features:
  sets: dct
  rate: 50
  dct:
    coefficients: 20
hmm:
  contexts: none
  mixtures: [1, 2, 4]
decode:
  phones:
    penalty: [-20, -60]
