extends: ramage2013.yaml
description: >-
  The system of Ramage (2013), scored on its own training data. That protocol is an inference from
  the thesis's results. Give the corpus with --set corpus.root=DIRECTORY.
split:
  resubstitution: true
  exclude_from_test: []
hmm:
  tying: {split_threshold: 280}
decode:
  phones: {references: realigned}

provenance:
  split: assumed (none is stated; whole speakers are left out, and nothing is tuned)
  split.resubstitution: fitted (only training data gives its scores and its trustworthy rare phonemes)
  split.test: fitted (leaves 32 speakers, whose phoneme count is near its N of 10,339)
  split.exclude_from_test: fitted (its row totals hold sa1 and sa2 in full proportion)
  hmm.contexts: fitted (triphones are stated in 5.3.2; cross-word ones come slightly closer to its scores)
  hmm.tying.split_threshold: fitted (the tutorial's 350 leaves accuracy two points below its 18.6)
  decode.phones.expand_contexts: fitted (without contexts, accuracy is over three points below its 18.6)
  decode.phones.references: fitted (its row totals are closer to realigned pronunciations)
