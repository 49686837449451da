"""The labels that mark the outputs of a run that scored its training data."""

RESUBSTITUTION_LABEL = "Resubstitution"
"""The first word of every table and figure of such a run."""


def format_set_name(set_name: str, resubstitution: bool) -> str:
    """Return the display name of a set. Under resubstitution, `test` holds training data."""
    return "train (resubstitution)" if resubstitution and set_name == "test" else set_name
