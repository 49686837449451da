"""The registry of feature extractors.

To add one, subclass `base.Extractor` in a new module and add a line to `EXTRACTORS`. The key
becomes a value of `features.sets`, the recipe section `features.NAME`, and the prefix of the
extractor's arrays in a model file. Sections are dumped and fitted in the order of the registry.

Loading a recipe imports every extractor module, so each imports OpenCV, numba, scikit-learn and
PyAV only inside the functions that use them.
"""

from pkgutil import resolve_name
from typing import Any

from vsr_htk.features.extractors.base import Extractor

EXTRACTORS: dict[str, type[Extractor[Any]]] = {
    "dct": resolve_name(f"{__name__}.dct:DctExtractor"),
    "pca": resolve_name(f"{__name__}.pca:PcaExtractor"),
    "flow": resolve_name(f"{__name__}.flow:FlowExtractor"),
    "shape": resolve_name(f"{__name__}.shape:ShapeExtractor"),
    "files": resolve_name(f"{__name__}.files:FileExtractor"),
}
