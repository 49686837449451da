description: >-
  The system of Ramage (2013), chapters 3 to 5, on VidTIMIT, scored on unseen speakers.
  Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: vidtimit
lexicon:
  cmudict: true
split:
  by: speaker
  dev: 0
  test: 0.26
  exclude_from_test: [sa1, sa2]
features:
  sets: [shape]
  rate: 25
  learn: none
  deltas: {kind: regression, window: 2}
  shape:
    components: 58
    orders: [0, 1, 2]
    normalise: none
    inner: false
    coordinates: head
    lips:
      classifier: colour
      colour: {hidden: [15, 9], offset: 5, epochs: 200}
      snake: {kind: pinching, force: gaussian, gamma: 1.0, warm_start: true}
timed_labels:
  source: none
hmm:
  units: phonemes
  states: 3
  start: flat
  silence: skips
  short_pause: true
  variance_floor: 0.01
  realign: true
  contexts: cross-word
  tying: {outlier_threshold: 100, split_threshold: 350, viseme_questions: true}
  mixtures: [1, 2]
  passes: {monophones: 3, silence: 2, realigned: 2, triphones: 2, tied: 2, mixtures: 2}
decode:
  mixtures: last
  words:
    grammar: none
  phones:
    grammar: loop
    penalty: 20
    score_silence: false
    expand_contexts: true
    references: first
skipping:
  limit_counts_short: false
published: ramage2013

provenance:
  corpus: assumed (where your copy lies, and all of its speakers; the thesis dropped some, 3.5)
  corpus.kind: stated (2.3.3, 5.3.1)
  lexicon: assumed (the packaged CMUdict, without stress marks, stands in for 0.7a of 5.3.1)
  split: assumed (none is stated; disjoint speakers, and no dev set since nothing is tuned)
  split.exclude_from_test: assumed (every speaker says sa1 and sa2, so they are in the training set)
  split.resubstitution: assumed (5.4.2 speaks of a test set, so it is kept apart from training)
  features.sets: stated (4.10)
  features.rate: stated (4.10, 2.3.3; one vector for each video frame)
  features.learn: stated (5.3.1; the vectors are used as they are)
  features.locator: assumed (the thesis takes the face's position as known)
  features.deltas: assumed (deltas are stated in 5.3.1, their formula is not; HTK's default)
  features.shape.components: stated (5.3.1; fitting them to training data only is assumed)
  features.shape.orders: stated (5.3.1)
  features.shape.normalise: stated (4.10; each coordinate is standardised, and nothing after that)
  features.shape.calibration: stated (4.10; statistics come from each video)
  features.shape.inner: stated (4.10; the outer contour only)
  features.shape.coordinates: assumed (relative to the face, whose position it takes as known)
  features.shape.lips.classifier: stated (3.2)
  features.shape.lips.masks: assumed (its labelled frames are not published; ours are model-labelled)
  features.shape.lips.colour: assumed (not stated)
  features.shape.lips.colour.hidden: stated (3.2)
  features.shape.lips.colour.offset: stated (3.3)
  features.shape.lips.colour.epochs: stated (3.4; in batches, which RPROP's sign rule needs)
  features.shape.lips.snake: assumed (no value is stated; chosen to give the behaviour of Table 4.1)
  features.shape.lips.snake.kind: stated (4.5, 4.7, 4.8)
  features.shape.lips.snake.force: stated (4.3.1)
  features.shape.lips.snake.gamma: assumed (equation 4.3 holds as printed only for 1)
  timed_labels.source: stated (5.3.2; a flat start)
  hmm.units: stated (5.2, 5.3.1)
  hmm.states: stated (5.2; diagonal covariances are assumed)
  hmm.start: stated (5.3.2)
  hmm.model_states: assumed (one state count is given for all models)
  hmm.optional_silence: assumed (every clip starts and ends with silence)
  hmm.silence: stated (5.3.2; the arcs' probabilities are the HTK Book tutorial's)
  hmm.short_pause: stated (5.3.2)
  hmm.variance_floor: assumed (the HTK Book's tutorial)
  hmm.realign: stated (5.3.2)
  hmm.contexts: assumed (triphones are stated in 5.3.2; its one-word example fits either kind)
  hmm.tying: assumed (the HTK Book's tutorial)
  hmm.tying.viseme_questions: stated (5.3.2, Table 6.1; the acoustic questions are our own)
  hmm.mixtures: stated (5.3.2)
  hmm.passes: assumed (the HTK Book's tutorial)
  hmm.passes.silence: stated (5.3.2)
  hmm.passes.realigned: stated (5.3.2)
  hmm.shards: assumed (it only splits the work)
  htk: assumed (the shipped templates, and no further scripts, flags or variables)
  decode.mixtures: stated (5.3.2)
  decode.words: assumed (no words are recognised, so these have no effect)
  decode.words.grammar: stated (5.4.2; no words are fitted)
  decode.phones: assumed (not stated; HTK's default)
  decode.phones.grammar: stated (5.3.1, Figure 5.2; no pruning beam is assumed)
  decode.phones.penalty: stated (5.4.1; positive, since deletions fall as it rises)
  decode.phones.scale: assumed (there is no language model for it to weigh)
  decode.phones.score_silence: assumed (Figure 5.6 puts out no silence)
  decode.phones.expand_contexts: assumed (5.4.2 decodes with the triphones, and gives no HVite settings)
  decode.phones.references: assumed (not stated; first pronunciations do not depend on the models)
  skipping: assumed (at 25 fps some sentences have fewer frames than states; they are reported)
