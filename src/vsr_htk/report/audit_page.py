"""audit.html: every setting, flag, step and rendered file on one self-contained page."""

from importlib.metadata import version
from typing import NamedTuple

from vsr_htk.plan.steps import PlanFile
from vsr_htk.report import audit_view
from vsr_htk.report.html import create_html_environment
from vsr_htk.storage.audit_record import Audit

# Files that hold the corpus's data or the trained parameters, and grow with them.
_DATA_FILE_SUFFIXES = (".scp", ".mlf", ".list", "/hmmdefs", "/with_sp", "/network", "/dictionary")
_MAX_DATA_FILE_LINES = 60
_EXCERPT_LINES = 12


class _Listing(NamedTuple):
    text: str
    omitted_line_count: int


def render_audit_page(audit: Audit) -> str:
    environment = create_html_environment()
    environment.filters["listing"] = _build_listing
    return environment.get_template("audit.html").render(
        audit=audit,
        version=version("vsr-htk"),
        notices=audit_view.list_notices(audit),
        settings=audit_view.list_settings(audit),
        flags={directory: audit_view.list_flags(audit, directory) for directory in audit.plans},
        check_summary=audit_view.summarise_checks(audit),
        checks={check.path: check for check in audit.checks or ()},
    )


def _build_listing(file: PlanFile) -> _Listing:
    """Return a rendered template in full, and only the start of a long data file."""
    lines = (file.text or "").splitlines()
    is_long_data = file.path.endswith(_DATA_FILE_SUFFIXES) and len(lines) > _MAX_DATA_FILE_LINES
    shown_lines = lines[:_EXCERPT_LINES] if is_long_data else lines
    return _Listing("\n".join(shown_lines), len(lines) - len(shown_lines))
