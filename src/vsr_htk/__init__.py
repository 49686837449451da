"""HMM lipreading research: from talking-face video, through HTK, to phoneme confusions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vsr_htk.analysis.settings import AnalysisSettings as AnalysisSettings
    from vsr_htk.analysis.settings import Thresholds as Thresholds
    from vsr_htk.htk.scoring import score as score
    from vsr_htk.lang.map_files import load_map as load_map
    from vsr_htk.lang.viseme_map import VisemeMap as VisemeMap
    from vsr_htk.pipeline.adapt import adapt as adapt
    from vsr_htk.pipeline.align import align as align
    from vsr_htk.pipeline.analyse import analyse as analyse
    from vsr_htk.pipeline.evaluate import evaluate as evaluate
    from vsr_htk.pipeline.run import Run as Run
    from vsr_htk.pipeline.run import open_run as open_run
    from vsr_htk.pipeline.sweep import sweep as sweep
    from vsr_htk.pipeline.train import train as train
    from vsr_htk.pipeline.validate import validate as validate
    from vsr_htk.report.export import write_report as write_report
    from vsr_htk.transcription.lipreader import Lipreader as Lipreader
    from vsr_htk.utils.errors import VsrError as VsrError

# Each is imported on first use, so that the command line starts at once.
_MODULES = {
    "AnalysisSettings": "analysis.settings",
    "Lipreader": "transcription.lipreader",
    "Run": "pipeline.run",
    "Thresholds": "analysis.settings",
    "VisemeMap": "lang.viseme_map",
    "VsrError": "utils.errors",
    "adapt": "pipeline.adapt",
    "align": "pipeline.align",
    "analyse": "pipeline.analyse",
    "evaluate": "pipeline.evaluate",
    "load_map": "lang.map_files",
    "open_run": "pipeline.run",
    "score": "htk.scoring",
    "sweep": "pipeline.sweep",
    "train": "pipeline.train",
    "validate": "pipeline.validate",
    "write_report": "report.export",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
