from pathlib import Path

import pytest

RELEASE_DIRECTORIES = sorted((Path(__file__).parents[1] / "stored").glob("[0-9]*"))


@pytest.fixture(scope="session", params=RELEASE_DIRECTORIES, ids=lambda path: path.name)
def release_directory(request):
    """The samples that one release wrote from synthetic data.

    Never rewrite a sample: add a directory for a new release, or a migration.
    """
    return request.param
