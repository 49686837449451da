extends: vidtimit-best
description: Audio and video in babble, on 32 speakers of VidTIMIT.
split:
  train: [fadg0, fcft0, fdac1, fdrd1, felc0, fjre0, fjwb0, fkms0, fram1, mccs0, mcem0, mdab0, mdld0,
    mjar0, mjsw0, mmdb1, mmdm2, mpgl0, mrcz0, msjs1, mstk0]
  test: [fedw0, fjas0, fjem0, mdbb0, mrgg0, mrjo0, mwbt0]
features:
  sets: dct+mfcc
noise:
  kind: babble
  train_snrs: [clean, 10, 0]
  tuning_snrs: []
hmm:
  variance_floor: 0.05
  # Three times those of vidtimit-best, since each training utterance is used three times.
  tying: {split_threshold: 1500, outlier_threshold: 300}
  mixtures: 4
  stream_variance_floors: {video: 0.5}
  stream_mixtures: {video: 1}
decode:
  audio_weight: [0.4, 0.6, 0.75, 0.9]
  phones: {scale: 10, penalty: [0, 10]}
sweep:
  grid:
    system:
      audio-visual: {}
      # On minutes of speech, audio alone does better with monophones.
      audio: {features.sets: mfcc, hmm.contexts: none, hmm.mixtures: 8, decode.phones.scale: 5}
      video: {decode.audio_weight: 0}
    noise.snr: [clean, 10, 5, 0]
