"""Render a page as one HTML file that needs no network and runs no script."""

import base64
from pathlib import Path

import jinja2

from vsr_htk.report.page import Page
from vsr_htk.report.table_formats import (
    build_csv_rows,
    find_numeric_columns,
    format_cell,
    format_latex,
)
from vsr_htk.report.table_layout import split_columns
from vsr_htk.utils.tables import format_csv


def create_html_environment() -> jinja2.Environment:
    """Return an environment for report/templates/ that escapes every value."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_html(page: Page) -> str:
    environment = create_html_environment()
    environment.filters |= {
        "get_type_name": lambda block: type(block).__name__,
        "format_cell": format_cell,
        "find_numeric_columns": find_numeric_columns,
        "split_columns": split_columns,
        "format_csv": lambda table: format_csv(build_csv_rows(table)),
        "format_latex": format_latex,
        "encode_data_url": _encode_data_url,
    }
    return environment.get_template("page.html").render(page=page)


def _encode_data_url(content: str | bytes, media_type: str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
