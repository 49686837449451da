"""The short `repr` and the notebook display of the objects that the public API returns."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping

_MAX_REPR_LENGTH = 300


class Summarised(ABC):
    """A subclass that is a dataclass must pass `repr=False`."""

    @abstractmethod
    def summarise_fields(self) -> Mapping[str, object]:
        """Return a few values by label. A float is shown with one decimal."""

    def __repr__(self) -> str:
        fields = ", ".join(f"{label}: {text}" for label, text in self._format_fields().items())
        return f"<{type(self).__name__} {textwrap.shorten(fields, _MAX_REPR_LENGTH)}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{html.escape(label)}</th><td>{html.escape(text)}</td></tr>"
            for label, text in self._format_fields().items()
        )
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"

    def _format_fields(self) -> dict[str, str]:
        return {
            label: f"{value:.1f}" if isinstance(value, float) else str(value)
            for label, value in self.summarise_fields().items()
        }
