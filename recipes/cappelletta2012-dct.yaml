extends: cappelletta2012.yaml
description: >-
  The first stage of Cappelletta and Harte (2012), Figures 1 and 2: the number of DCT coefficients,
  and their dynamics. Run it with `vsr-htk sweep`.
features:
  sets: [dct]
  dct: {orders: [0]}
sweep:
  grid: {hmm.units: null, features.sets: null, hmm.states: null}
  cells:
    - {features.dct.coefficients: 14}
    - {features.dct.coefficients: 20}
    - {features.dct.coefficients: 27}
    - {features.dct.coefficients: 35}
    - {features.dct.coefficients: 44}
    - {features.dct.coefficients: 54}
    - {features.dct.orders: [0, 1]}
    - {features.dct.orders: [0, 1, 2]}
    - {features.dct.orders: [1, 2]}
