"""`vsr-htk init`: write a commented starter recipe for the user's corpus."""

import json
import os
from pathlib import Path

import jinja2

from vsr_htk.corpus.read import detect_corpus_kind
from vsr_htk.corpus.readers import READER_MODULES, format_corpus_kinds, load_reader
from vsr_htk.corpus.readers.manifest import MANIFEST_COLUMNS
from vsr_htk.plan.rendering import load_shipped_templates
from vsr_htk.utils.errors import UsageError
from vsr_htk.utils.files import read_text, write_atomic
from vsr_htk.utils.tables import write_csv


def write_starter_recipe(
    path: Path, root: Path | None, kind: str | None, templates: Path | None = None
) -> list[Path]:
    """Write a recipe to `path` for the corpus at `root`, and return the files written.

    If `kind` is None it is detected. If `root` is None too, an empty manifest is also written.
    """
    if path.exists():
        raise UsageError(f"{path} exists and was not overwritten. Choose another name.")
    if kind is not None and kind not in READER_MODULES:
        raise UsageError(f"--kind must be one of {format_corpus_kinds()}, not {kind}.")
    written_paths = [path]
    if root is not None:
        kind = kind or _require_corpus_kind(root)
    if templates:
        written_paths += copy_templates(templates)
    if root is None:
        kind = kind or "manifest"
        root = path.with_name("manifest.csv" if kind == "manifest" else kind)
        if kind == "manifest" and not root.exists():
            write_csv(root, [MANIFEST_COLUMNS])
            written_paths.append(root)

    def format_path(target: Path) -> str:
        return json.dumps(
            os.path.relpath(target.resolve(), path.resolve().parent), ensure_ascii=False
        )

    template = read_text(Path(__file__).with_name("starter.yaml.j2"))
    recipe = jinja2.Template(template, keep_trailing_newline=True).render(
        kinds=format_corpus_kinds(),
        kind=kind,
        root=format_path(root),
        templates=templates and format_path(templates),
    )
    write_atomic(path, recipe)
    return written_paths


def copy_templates(directory: Path) -> list[Path]:
    """Copy the shipped HTK templates to `directory`, unless it already has one of them."""
    texts = {directory / path.name: text for path, text in load_shipped_templates().values()}
    if existing_paths := [path for path in texts if path.exists()]:
        raise UsageError(f"{existing_paths[0]} exists, so no template was copied.")
    for path, text in texts.items():
        write_atomic(path, text)
    return list(texts)


def _require_corpus_kind(root: Path) -> str:
    """Return the detected kind of `root`, or raise a `UsageError` that lists every layout."""
    if kind := detect_corpus_kind(root):
        return kind
    if root.is_file():
        return "manifest"  # It may be incomplete; `vsr-htk validate` reports its errors.
    layouts = [
        f"{kind}: {reader.layout}"
        for kind in READER_MODULES
        if (reader := load_reader(kind)).root_type != "generated"
    ]
    summary = f"{root} matches no corpus layout. Pass --kind, or one of these as --corpus:"
    raise UsageError("\n  ".join([summary, *layouts]))
