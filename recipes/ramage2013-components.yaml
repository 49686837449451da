extends: ramage2013.yaml
description: The thesis's search over principal components (5.3.1). Run it with `vsr-htk sweep`.
sweep:
  grid:
    features.shape.components: [4, 8, 16, 28, 38, 48, 58, 68]
