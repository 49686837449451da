extends: grid-best
description: Audio and video in babble on GRID. Give the corpus with --set corpus.root=DIRECTORY.
features:
  sets: dct+mfcc
  mfcc: {coefficients: 20, orders: [0], lda_dimension: 60}
noise:
  kind: babble
  # Each entry adds a copy of the training set with other excerpts of the noise.
  train_snrs: [clean, 10, 5, 0, 0, -5]
hmm:
  variance_floor: 0.05
  mixtures: 8
  # The video stream is modelled as in grid-best.
  stream_variance_floors: {video: 2}
  stream_mixtures: {video: 1}
  # From timed labels, one pass suffices for each stage of monophones.
  passes: {timed: 1, monophones: 1, silence: 1, realigned: 1}
decode:
  audio_weight: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
  phones:
    grammar: none
sweep:
  grid:
    system:
      audio-visual: {}
      # In strong noise, audio models that are trained alone beat the audio stream of joint ones.
      audio: {features.sets: mfcc}
      video: {decode.audio_weight: 0}
      concatenated: {hmm.streams: concatenated}
    noise.snr: [clean, 15, 10, 5, 0, -5, -10]
