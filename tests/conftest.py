import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

DEFAULT_DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared/data"

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("fuzz", settings.get_profile("quick"), max_examples=3000)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: pass --slow")


@pytest.fixture(scope="session")
def htk_bin():
    """The directory of a real HTK installation."""
    program = shutil.which("HERest", path=os.environ.get("HTK_BIN") or None)
    if program is None:
        pytest.skip("needs HTK: set HTK_BIN")
    return Path(program).absolute().parent


@pytest.fixture(scope="session")
def data_directory():
    """The directory that holds real video and labelled faces."""
    directory = Path(os.environ.get("VSR_HTK_DATA") or DEFAULT_DATA_DIRECTORY).resolve()
    if not directory.is_dir():
        pytest.skip("needs corpus data: set VSR_HTK_DATA")
    return directory


@pytest.fixture(params=["builtin", "htk"])
def engine(request):
    """The name of each engine in turn."""
    if request.param == "htk":
        request.getfixturevalue("htk_bin")
    return request.param


@pytest.fixture
def empty_pages(monkeypatch):
    """Runs get empty HTML pages, which saves time."""

    def write_empty_pages(run_directory):
        for name in ("report.html", "audit.html"):
            (run_directory / name).write_text("")

    monkeypatch.setattr("vsr_htk.pipeline.train.write_run_report", write_empty_pages)


@pytest.fixture
def toy(tmp_path, empty_pages):
    """A small corpus of supplied vectors."""
    from support.toy_corpus import ToyCorpus

    return ToyCorpus.create_standard(tmp_path)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A small run from drawn video, made once: its recipe file, directory and results."""
    from vsr_htk import train

    directory = tmp_path_factory.mktemp("drawn")
    recipe = directory / "drawn.yaml"
    recipe.write_text(
        "extends: demo\n"
        "corpus: {root: corpus, synthetic: {speakers: 2, clips: 20}}\n"
        "split: {dev: 0.1, test: 0.2}\n"
        "hmm: {mixtures: 1}\n"
    )
    trained = train(recipe, directory / "run", engine="builtin", jobs=1)
    ids = sorted(
        path.relative_to(directory).with_suffix("").parts[-2:] for path in directory.rglob("*.mov")
    )
    ids = ["/".join(parts) for parts in ids]
    return SimpleNamespace(
        recipe=recipe,
        directory=trained.directory,
        results=trained.results,
        small_split={"train": ids[2:10], "dev": ids[10:12], "test": ids[:2]},
    )


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process, and give its status, output and errors."""
    from vsr_htk.cli.main import main

    def run_command(*arguments):
        monkeypatch.setattr("sys.argv", ["vsr-htk", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit_info.value.code, out=out, err=err)

    return run_command
