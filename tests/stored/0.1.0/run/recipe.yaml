name: stored
description: The whole pipeline on drawn faces, with no corpus and no HTK. The data is synthetic.
corpus:
  kind: synthetic
  root: null
  speakers: []
  prompts: null
  camera: straightcam
  synthetic:
    speakers: 1
    clips: 30
    seed: 0
lexicon:
  dictionary: null
  cmudict: true
split:
  train: null
  dev: 0.1
  test: 0.3
  by: utterance
  seed: 0
  exclude_from_test: []
  folds: null
  fold: 1
features:
  sets: [dct]
  rate: 50.0
  learn: none
  locator:
    method: face
    face: talking
    max_gap: 1.0
    folder_rate: 25.0
  region:
    span: 1.4
    drop: 0.05
    width: 48
    height: 32
    commonest_size: false
  deltas:
    kind: regression
    window: 2
    after_interpolation: true
  dct:
    normalise: mean
    orders: [0, 1, 2]
    coefficients: 8
  pca:
    normalise: mean
    orders: [0, 1, 2]
    components: 15
  flow:
    normalise: none
    orders: [0, 1]
    rows: 2
    columns: 4
    window: 7
  shape:
    normalise: none
    orders: [0, 1, 2]
    components: 58
    inner: false
    coordinates: head
    calibration: null
    lips:
      classifier: robust
      masks: null
      colour:
        hidden: [15, 9]
        offset: 5
        blur: 2.0
        epochs: 200
        frames: 200
        pixels: 40000
        seed: 0
      snake:
        kind: pinching
        force: gaussian
        blur: 2.0
        gvf_smoothness: 0.2
        gvf_iterations: 60
        points: 64
        tension: 0.2
        rigidity: 0.05
        gamma: 1.0
        weight: 4.0
        pinch_every: 2
        pinch_distance: 6.0
        pinch_force: 0.3
        cut_distance: 1.5
        iterations: 500
        tolerance: 0.02
        warm_start: true
  files:
    normalise: none
    orders: [0]
    root: null
    rate: 25.0
  lda:
    context: 3
    dimension: 40
  tandem:
    dimension: 60
    steps: 1200
    augment: true
    networks: 1
    seed: 0
timed_labels:
  source: none
  audio_mixtures: [1, 2]
  teach_features: false
bootstrap:
  contexts: none
  mixtures: [1, 2, 4]
hmm:
  units: phonemes
  states: 3
  silence: skips
  short_pause: true
  variance_floor: 0.01
  realign: true
  contexts: word-internal
  tying:
    outlier_threshold: 100.0
    split_threshold: 350.0
    viseme_questions: true
  mixtures: [1]
  passes:
    timed: 3
    monophones: 3
    silence: 2
    realigned: 2
    triphones: 2
    tied: 2
    mixtures: 2
  shards: null
decode:
  mixtures: last
  words:
    penalty: [0.0]
    scale: 1.0
    grammar: auto
  phones:
    penalty: [-20.0]
    scale: 1.0
    grammar: loop
    score_silence: false
skipping:
  limit: 0.05
  limit_counts_short: true
sweep:
  grid: {}
  cells: []
  folds: null
provenance: {}
