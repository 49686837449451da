extends: ramage2013.yaml
description: The thesis's sweep over the insertion penalty (Figure 5.5). Run it with `vsr-htk sweep`.
sweep:
  grid:
    decode.phones.penalty: [-20, -10, 0, 10, 20, 30, 40, 50]
