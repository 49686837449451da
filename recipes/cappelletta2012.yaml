description: >-
  The study of Cappelletta and Harte (2012) on VidTIMIT. `train` runs its best cell, and `sweep`
  the whole grid. Give the corpus with --set corpus.root=DIRECTORY.
corpus:
  kind: vidtimit
split:
  by: speaker
  dev: 0.1
  test: 0.27
features:
  sets: [flow]
  rate: 50
  learn: none
  locator: {method: nostrils}
  region: {commonest_size: true}
  deltas: {kind: difference, after_interpolation: false}
  dct: {coefficients: 20, orders: [1, 2], normalise: none}
  pca: {components: 15, orders: [1, 2], normalise: none}
  flow: {rows: 2, columns: 4, orders: [0, 1], normalise: none}
timed_labels:
  source: audio
hmm:
  units: jeffers
  states: 3
  start: flat
  silence: ergodic
  short_pause: false
  realign: false
  contexts: none
  mixtures: [1, 2, 4, 6, 8, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60]
decode:
  mixtures: best-per-class
  words:
    grammar: none
  phones:
    grammar: loop
    penalty: 10
    score_silence: true
skipping:
  limit_counts_short: false
published: [cappelletta2012_jeffers, cappelletta2012_neti]

sweep:
  grid:
    # The paper's 30 cells, and 6 with phoneme models to score under each map.
    hmm.units: [jeffers, neti, hazen, bozkurt, lee, phonemes]
    features.sets: [dct, pca, flow]
    hmm.states: [3, 4]

provenance:
  corpus: assumed (where your copy lies, and all of its speakers)
  corpus.kind: stated (4.1)
  lexicon: assumed (none is named; CMUdict's 39 phonemes stand in for TIMIT's)
  split: assumed (the speakers are not listed)
  split.by: stated (4.1; disjoint speakers, balanced by gender)
  split.test: stated (4.1; 113 of 410 sentences)
  split.dev: assumed (none is named, but mixtures must not be chosen on test)
  features.sets: stated (3)
  features.rate: stated (4.2; 20 ms)
  features.learn: stated (3; the vectors are used as they are)
  features.locator: assumed (where nostrils are lost the face takes over; the paper tracked by hand)
  features.locator.method: stated (3)
  features.region: assumed (its extent is not stated)
  features.region.commonest_size: stated (3)
  features.deltas: assumed (differences between video frames, taken before interpolation)
  features.deltas.kind: stated (3)
  features.dct: stated (3, 5.1, 5.2)
  features.pca: stated (3)
  features.flow: stated (3)
  features.flow.window: assumed (not stated)
  timed_labels: assumed (audio models are trained on the corpus's own audio, not on TIMIT's)
  timed_labels.source: stated (4.2)
  hmm.units: stated (2)
  hmm.states: stated (4.2)
  hmm.start: assumed (used only without the timed labels of 4.2)
  hmm.model_states: assumed (one state count is given for all models)
  hmm.optional_silence: assumed (every clip starts and ends with silence)
  hmm.silence: stated (4.2)
  hmm.short_pause: assumed (none is mentioned)
  hmm.variance_floor: assumed (the HTK Book's tutorial)
  hmm.realign: assumed (none is mentioned, so words keep their first pronunciation)
  hmm.contexts: assumed (no contexts are mentioned)
  hmm.mixtures: stated (4.2; from 1 to 60, in steps that are assumed)
  hmm.passes: assumed (the HTK Book's tutorial)
  hmm.shards: assumed (it only splits the work)
  htk: assumed (the shipped templates, and no further scripts, flags or variables)
  decode.mixtures: stated (4.2; choosing by F-measure on dev is assumed)
  decode.words: assumed (the paper recognises no words)
  decode.phones: assumed (not stated; HTK's default)
  decode.phones.grammar: stated (4.2; no language model)
  decode.phones.penalty: fitted (5.2 gives no value; this gives Figure 5's share of deletions on dev)
  decode.phones.score_silence: stated (Figures 5 and 6 count silence)
  skipping: assumed (sentences with fewer frames than states are reported)
