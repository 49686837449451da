"""A report as plain data: sections of tables, charts, images and text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from vsr_htk.analysis.resubstitution import RESUBSTITUTION_LABEL

if TYPE_CHECKING:
    from vsr_htk.analysis.bootstrap import Interval
    from vsr_htk.report.canvas import Canvas


class PValue(float):
    """A p-value, which is formatted with more digits than a percentage."""


class MarkedText(str):
    """Space-separated tokens, each with a flag that says whether a page highlights it."""

    tokens: list[tuple[str, bool]]

    def __new__(cls, tokens: Iterable[tuple[str, bool]]) -> Self:
        tokens = list(tokens)
        text = super().__new__(cls, " ".join(token for token, _ in tokens))
        text.tokens = tokens
        return text


type Cell = str | int | float | Interval | None
"""None is an undefined value, and the empty string is a value that does not apply."""


@dataclass(frozen=True)
class Table:
    name: str
    """The HTML id, and the stem of the exported files."""
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    collapsed: bool = False
    resubstitution: str = ""
    """Which run scored its training data, as a clause; empty if none did."""
    is_matrix: bool = False
    """Whether the CSV must keep its columns, so that `analyse` can read it."""
    key_column_count: int = 1
    """The number of leading columns that identify a row. Each part of a wide table repeats them."""
    shows_marks: bool = False
    """Whether a page highlights the flagged tokens of `MarkedText` cells."""

    @classmethod
    def from_records(
        cls,
        name: str,
        title: str,
        caption: str,
        records: Sequence[Mapping[str, Cell]],
        collapsed: bool = False,
    ) -> Table:
        """Build a table from rows keyed by column, omitting the columns that apply to no row."""
        keys = dict.fromkeys(key for record in records for key in record)
        header = [key for key in keys if any(record.get(key, "") != "" for record in records)]
        rows = [[record.get(key, "") for key in header] for record in records]
        return cls(name, title, caption, header, rows, collapsed)

    @property
    def notice(self) -> str:
        return _format_notice(self.resubstitution)

    @property
    def is_expanded(self) -> bool:
        return not self.collapsed


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    canvas: Canvas
    half_width: bool = False
    resubstitution: str = ""
    """As for `Table`. The notice is drawn into the figure, so that exported files contain it."""

    @property
    def notice(self) -> str:
        return _format_notice(self.resubstitution)

    @property
    def css_class(self) -> str:
        return "half-width" if self.half_width else "full-width"

    @cached_property
    def svg(self) -> bytes:
        return self.canvas.render_figure("svg", self.notice)

    @property
    def pdf(self) -> bytes:
        return self.canvas.render_figure("pdf", self.notice)


def _format_notice(clause: str) -> str:
    return clause and f"{RESUBSTITUTION_LABEL}: {clause}"


class Gallery(NamedTuple):
    title: str
    images: dict[str, bytes]
    """JPEG data by caption."""


class Listing(NamedTuple):
    title: str
    text: str


Block = Table | Chart | Gallery | Listing


class Section(NamedTuple):
    title: str
    text: str
    blocks: Sequence[Block]

    @property
    def non_empty_blocks(self) -> list[Block]:
        return [block for block in self.blocks if _has_content(block)]


def _has_content(block: Block) -> bool:
    match block:
        case Table(rows=content) | Gallery(images=content) | Listing(text=content):
            return bool(content)
    return True


def mark_resubstitution(sections: Sequence[Section], clause: str) -> list[Section]:
    """Return `sections` with `clause` set on each table and chart that has none of its own."""

    def mark_block(block: Block) -> Block:
        if isinstance(block, Table | Chart) and not block.resubstitution:
            return replace(block, resubstitution=clause)
        return block

    return [section._replace(blocks=[*map(mark_block, section.blocks)]) for section in sections]


class Tile(NamedTuple):
    label: str
    value: str
    detail: str


class VerdictCheck(NamedTuple):
    """One criterion of the verdict."""

    name: str
    met: bool | None
    observed: str
    required: str

    @property
    def outcome(self) -> str:
        return {True: "met", False: "not met", None: "not judged"}[self.met]


class VerdictStatement(NamedTuple):
    """The verdict as text."""

    css_class: str
    """The verdict's answer, or `neutral` if there is none."""
    headline: str
    text: str
    checks: Sequence[VerdictCheck] = ()


class Link(NamedTuple):
    text: str
    url: str


class Page(NamedTuple):
    title: str
    subtitle: str
    warnings: Sequence[str]
    statement: VerdictStatement | None
    tiles: Sequence[Tile]
    sections: Sequence[Section]
    notice: str = ""
    """Displayed before everything else, the title included."""
    opening_sections: Sequence[Section] = ()
    """Displayed before the warnings, the tiles and the verdict."""
    links: Sequence[Link] = ()
