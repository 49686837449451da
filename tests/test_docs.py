"""The commands, examples, links and generated blocks of the manual."""

import re
import runpy
import shlex
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

import vsr_htk
from vsr_htk.config.load import load_recipe
from vsr_htk.pipeline import stages

ROOT = Path(__file__).parents[1]
PAGES = {"README.md": ROOT / "README.md"} | {
    path.relative_to(ROOT / "docs").as_posix(): path for path in sorted(ROOT.glob("docs/**/*.md"))
}
# Their commands need files that the page creates, so each has a test of its own.
PAGES_WITH_OWN_TESTS = {
    "tutorial.md",
    "how-to/evaluate.md",
    "how-to/long-recordings.md",
    "how-to/open-vocabulary.md",
    "how-to/own-htk-setup.md",
    "how-to/whole-words.md",
}
GENERATOR = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/generate.py")))
# An upper-case word in a command is a placeholder for one of the reader's paths.
PLACEHOLDER = re.compile(r"(?<![\w-])[A-Z]{3,}(?![\w-])")
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def read_page(page):
    return PAGES[page].read_text(encoding="utf-8")


def extract_code_blocks(page, language):
    return [code for tag, code in CODE_BLOCK.findall(read_page(page)) if tag == language]


def list_pages(language):
    return [page for page in PAGES if extract_code_blocks(page, language)]


def parse_commands(script):
    """Return the arguments of each vsr-htk command in the shell code `script`."""
    lines = script.replace("\\\n", " ").splitlines()
    matches = (re.search(r"(?:^|/bin/)vsr-htk (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in matches if match]


def extract_commands(page):
    return parse_commands("".join(extract_code_blocks(page, "sh")))


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """An empty current directory, with one core and no HTK_BIN."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HTK_BIN", raising=False)
    monkeypatch.setattr("vsr_htk.runtime.workers.count_available_cores", lambda: 1)
    return tmp_path


@pytest.fixture
def videos(drawn):
    return sorted(load_recipe(drawn.recipe).corpus.root.rglob("*.mov"))


@pytest.fixture(scope="module")
def small_run(drawn, tmp_path_factory):
    directory, overrides = tmp_path_factory.mktemp("small") / "run", {"split": drawn.small_split}
    return vsr_htk.train(drawn.recipe, directory, overrides, engine="builtin", jobs=1).directory


@pytest.fixture
def demo_directory(small_run, videos, working_directory):
    """A current directory with a reduced `demo` recipe, its run, a `VIDEO` and the id lists."""
    shutil.copy(small_run / "recipe.yaml", "demo")
    shutil.copytree(small_run, "runs/demo")
    shutil.copytree(ROOT / "recipes/splits", "recipes/splits")
    shutil.copytree(ROOT / "benchmarks", "benchmarks")
    shutil.copy(videos[0], "VIDEO")


@pytest.fixture
def mock_slurm(monkeypatch):
    """Replace dask_jobqueue's SLURMCluster by one worker process on loopback."""

    @contextmanager
    def create_cluster(**_slurm_options):
        from distributed import LocalCluster

        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
        with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
            address = cluster.scheduler_address
            yield SimpleNamespace(scale=lambda jobs: None, scheduler_address=address)

    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=create_cluster))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in PAGES_WITH_OWN_TESTS and extract_commands(page)]
)
def test_commands_succeed_or_fail_only_on_a_placeholder(page, cli, demo_directory, empty_pages):
    for arguments in extract_commands(page):
        if arguments[:2] == ["analyse", "ramage2013"] and page != "analysis.md":
            continue  # That page has the same slow command.
        result = cli(*arguments)
        placeholders = set(PLACEHOLDER.findall(" ".join(arguments))) - {"VIDEO"}
        message = f"{arguments}: {result.err}"
        assert result.status == 0 or any(name in result.err for name in placeholders), message
        assert "Usage:" not in result.err and "unknown key" not in result.err, message


def test_tutorial_runs_from_videos_to_report(cli, videos, working_directory):
    """The videos are synthetic and do not match the transcripts, so scores are not checked."""
    Path("videos").mkdir()
    for number, video in enumerate(videos[:12], start=1):
        shutil.copy(video, f"videos/{number:02}.mp4")
    file_names = {"csv": "manifest.csv", "yaml": "digits.yaml"}
    output = ""
    for language, code in CODE_BLOCK.findall(read_page("tutorial.md")):
        if language in file_names:
            assert Path(file_names[language]).exists()
            Path(file_names[language]).write_text(code, encoding="utf-8")
        for arguments in parse_commands(code):
            result = cli(*arguments)
            assert result.status == 0, f"{arguments}: {result.err}"
            output += result.out
    assert "Every utterance can be used." in output
    assert vsr_htk.analyse("runs/digits").findings.verdict.answer == "undecided"
    for path in ("runs/digits/report.html", "runs/digits/audit.html", "tracked/overlays/01.mp4"):
        assert f"`{path}`" in read_page("tutorial.md")
        assert Path(path).exists()


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page == "docker-and-clusters.md"))
        for page in list_pages("python")
    ],
)
def test_python_examples_run(page, demo_directory, empty_pages, mock_slurm, capsys):
    for code in extract_code_blocks(page, "python"):
        exec(code, {"__name__": "example"})
        if "print(" in code:
            assert re.search(r"\d", capsys.readouterr().out)


def test_example_stage_skips_utterances_in_train_and_validate(toy, monkeypatch):
    (code,) = (code for code in extract_code_blocks("extending.md", "python") if "Stage(" in code)
    namespace = {}
    exec(code, namespace)
    preparation = (*stages.PREPARATION_STAGES, namespace["WORD_COUNT"])
    all_stages = (*preparation, *stages.TRAINING_STAGES, *stages.DECODING_STAGES)
    monkeypatch.setattr("vsr_htk.pipeline.train.PREPARATION_STAGES", preparation)
    monkeypatch.setattr(stages.select_stages, "__defaults__", (all_stages,))
    toy.add("speaker0/single", "me", "train")
    recipe = toy.write_recipe()

    results = vsr_htk.train(recipe, toy.directory / "run", engine="builtin", jobs=1).results

    (skip,) = results["skipped"]
    assert (skip["id"], skip["set"], skip["stage"]) == ("speaker0/single", "train", "word_count")
    assert vsr_htk.validate(recipe, jobs=1).unusable == [(skip["id"], skip["reason"])]


@pytest.mark.parametrize("page", list_pages("yaml"))
def test_example_recipes_load(page, tmp_path):
    for code in extract_code_blocks(page, "yaml"):
        is_complete = re.search("^(extends|corpus):", code, re.MULTILINE)
        recipe_text = code if is_complete else f"extends: demo\n{code}"
        (tmp_path / "example.yaml").write_text(recipe_text, encoding="utf-8")
        assert load_recipe(tmp_path / "example.yaml").name == "example"


def test_generated_blocks_are_current():
    outdated_pages = [
        page for page in PAGES if GENERATOR.regenerate_text(read_page(page)) != read_page(page)
    ]
    assert not outdated_pages, "run python docs/generate.py"


def test_results_block_copies_only_the_first_table_of_its_section():
    text = (
        "## Empty\n\n## A 3.5\n```sh\n# comment\n```\n### Nested\n"
        "| [x](page.md#y) |\n|---|\n\n| second |\n## Last\n| last |"
    )
    assert GENERATOR.extract_first_table(text, "empty") == ""
    assert GENERATOR.extract_first_table(text, "a-35") == "| x |\n|---|\n"
    assert GENERATOR.extract_first_table(text, "last") == "| last |\n"
    with pytest.raises(ValueError, match="'missing'"):
        GENERATOR.extract_first_table(text, "missing")


def test_links_resolve():
    for path in [*PAGES.values(), ROOT / "CHANGELOG.md"]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8"))
        for target, anchor in links:
            target_path = path.parent / target if target else path
            assert target_path.exists(), (path.name, target)
            if anchor:
                headings = re.findall("^#+ (.*)", target_path.read_text("utf-8"), re.MULTILINE)
                assert anchor in map(GENERATOR.compute_anchor, headings), (path.name, anchor)


def test_readme_links_to_every_page():
    readme = read_page("README.md")
    assert [page for page in PAGES if f"docs/{page}" not in readme] == ["README.md"]


def test_shipped_id_lists_are_disjoint_and_have_the_documented_sizes():
    expected_sizes = {"s1-train": 600, "s1-dev": 100, "s1-test": 100, "other-speakers": 74}
    ids = {
        name: set((ROOT / f"recipes/splits/grid-{name}.txt").read_text().split())
        for name in expected_sizes
    }
    assert {name: len(members) for name, members in ids.items()} == expected_sizes
    assert len(set().union(*ids.values())) == sum(expected_sizes.values())


def test_ci_runs_the_readme_test_command():
    lines = extract_code_blocks("README.md", "sh")[0].splitlines()
    (command,) = (line for line in lines if "pytest" in line)
    assert command in (ROOT / ".ci/run").read_text()
