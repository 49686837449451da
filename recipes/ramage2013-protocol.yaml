extends: ramage2013-resubstitution.yaml
description: >-
  The choices that the thesis leaves unstated, each changed in turn from ramage2013-resubstitution.
  Run it with `vsr-htk sweep`.
sweep:
  grid:
    choice:
      as fitted: {}
      word-internal: {hmm.contexts: word-internal}
      no expansion: {decode.phones.expand_contexts: false}
      word-internal and no expansion: {hmm.contexts: word-internal, decode.phones.expand_contexts: false}
      TB 350: {hmm.tying.split_threshold: 350}
      TB 200: {hmm.tying.split_threshold: 200}
      RO 50: {hmm.tying.outlier_threshold: 50}
      first pronunciations: {decode.phones.references: first}
      all 43 speakers: {split.test: 0}
      sa1 and sa2 not scored: {split.exclude_from_test: [sa1, sa2]}
      unseen speakers: {split.resubstitution: false}
    # The thesis uses 20. The others show the trends of its Figure 5.5.
    decode.phones.penalty: [0, 20, 40]
