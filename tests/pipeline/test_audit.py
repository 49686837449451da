import html
import os
import re
from pathlib import Path

import pytest

from vsr_htk import train
from vsr_htk.config.load import list_shipped_recipes, load_recipe
from vsr_htk.pipeline.audit import audit, write_audit_directory

GOLDEN_DIRECTORY = Path(__file__).parent / "golden"


def concatenate_files(directory):
    """Return every file of a plan as one text, apart from those that only list names."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return "".join(
        f"==> {path.relative_to(directory)} <==\n{path.read_text()}"
        for path in paths
        if path.suffix != ".from-data" and path.name not in ("plan.json", "needed.list")
    )


@pytest.mark.parametrize("name", ["ramage2013", "ramage2013-grid"])
def test_the_thesis_recipes_render_their_pinned_files(name, tmp_path):
    """After an intended change, rewrite the pinned text with UPDATE_GOLDEN=1."""
    write_audit_directory(audit(name), tmp_path / "audit")
    text, golden = concatenate_files(tmp_path / "audit/htk"), GOLDEN_DIRECTORY / f"{name}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()


@pytest.mark.parametrize("name", list_shipped_recipes())
def test_audit_needs_neither_data_nor_htk(name, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("HTK_BIN", raising=False)
    monkeypatch.chdir(tmp_path)
    result = cli("audit", name)
    assert result.status == 0 and "HERest -T 1" in result.out and "depends on data" in result.out
    assert "the recipe adds it" not in result.out
    assert "<VECSIZE>" in (tmp_path / f"runs/{name}-audit/htk/00_setup/proto").read_text()


def assert_run_follows_preview(preview, run):
    """Compare everything that does not depend on the data. BEST matches any value."""

    def compile_pattern(text):
        return re.compile(re.escape(text).replace("BEST", r"\S+"))

    def get_lines(step):
        return [c.line.replace(f" {step.name}/missing.mlf", "") for c in step.commands]

    assert list(preview.plans) == list(run.plans) and not run.notes and not run.changed_files
    for directory, expected_steps in preview.plans.items():
        for expected, step in zip(expected_steps, run.plans[directory], strict=True):
            assert (expected.name, expected.kind) == (step.name, step.kind)
            for expected_line, line in zip(get_lines(expected), get_lines(step), strict=True):
                assert compile_pattern(expected_line).fullmatch(line)
            for expected_file, file in zip(expected.files, step.files, strict=True):
                assert expected_file.path == file.path
                assert expected_file.data_dependency or expected_file.text == file.text


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


VARIANT_SUFFIXES = ("-components", "-penalty", "-protocol", "2012-dct", "2012-grid")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * name.endswith(VARIANT_SUFFIXES))
        for name in list_shipped_recipes()
    ],
)
def test_audit_equals_the_run_of_every_shipped_recipe(
    name, drawn, shared_cache, tmp_path, monkeypatch
):
    """Only the corpus and the amount of training differ from the shipped recipe."""
    monkeypatch.setattr("vsr_htk.pipeline.train.write_run_report", lambda directory: None)
    recipe = load_recipe(name)
    overrides = {
        "corpus": load_recipe(drawn.recipe).corpus.model_dump(mode="json"),
        "split": drawn.small_split
        | {"exclude_from_test": []}
        | ({} if recipe.split.dev else {"dev": 0}),
        "skipping.limit": 1,
        "noise": {"kind": "white", "train_snrs": ["clean", 0], "tuning_snrs": [0]},
        "decode.audio_weight": [0.2, 0.8],
        "features.tandem": {"steps": 0 if recipe.features.tandem.pretrained else 2, "networks": 1},
        "features.shape.lips.colour": {"epochs": 20, "frames": 8, "pixels": 2000},
        "hmm.mixtures": list(recipe.hmm.mixtures[:3]),
    }
    if recipe.features.mfcc.lda_dimension:
        overrides["features.mfcc.lda_dimension"] = 12
    if recipe.split.resubstitution:
        overrides["split"] = {"train": drawn.small_split["train"]}
    if recipe.timed_labels.source == "corpus":
        overrides["timed_labels.source"] = "audio"
    # A cache hit would leave the run without its audio plan.
    for path in shared_cache.glob("alignments/*"):
        path.unlink()
    train(name, tmp_path / "run", overrides, engine="builtin", jobs=1, cache=shared_cache)
    run = audit(tmp_path / "run")
    assert ("audio" in run.plans) == (recipe.timed_labels.source != "none")
    assert_run_follows_preview(audit(name, overrides), run)


def test_audit_equals_a_run_with_a_bootstrap_plan(toy):
    overrides = {"features.learn": "lda", "features.lda.dimension": 4}
    run = audit(toy.train(overrides).directory)
    assert list(run.plans) == ["bootstrap", "htk"]
    assert_run_follows_preview(audit(toy.write_recipe(), overrides), run)


def test_each_setting_and_flag_is_printed_as_stated_or_assumed(cli, tmp_path):
    out = cli("audit", "ramage2013", "--out", tmp_path / "audit").out
    assert "hmm.states = 3    stated (5.2" in out
    assert "hmm.tying.split_threshold = 350.0    assumed (the HTK Book's tutorial)" in out
    assert "HERest -m 1    assumed (" in out and "HERest -w 3, 5    assumed (" in out
    assert "HVite -p 20    stated (5.4.1" in out and "HVite -t (not used)    assumed (" in out
    assert "HCompV -m     stated (5.3.2" in out


@pytest.mark.parametrize("name", ["ramage2013-resubstitution", "cappelletta2012"])
def test_the_page_holds_every_command_and_rendered_file_and_marks_every_row(name, tmp_path):
    result = audit(name)
    write_audit_directory(result, tmp_path)
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    text = html.unescape(page)
    for step in (step for steps in result.plans.values() for step in steps):
        assert all(command.line in text for command in step.commands)
        templates = [f.text for f in step.files if f.text and not f.path.endswith(".list")]
        assert all(template.strip() in text for template in templates)
    rows = re.findall(r'<tr><td class="key">.*', page)
    assert len(rows) > 70
    assert all(re.search(r">(stated|assumed|fitted)</mark> \(", row) for row in rows)
    assert not re.search(r"<script|<link|src=|href=\"[^#]", page)
    is_resubstitution = name.endswith("resubstitution")
    assert ("scores its own training data" in page.split("<h1>")[0]) == is_resubstitution


def test_the_page_escapes_the_users_text(tmp_path):
    write_audit_directory(audit("demo", {"name": "<b>x", "description": "<script>"}), tmp_path)
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x" in page and "<script>" not in page


def test_a_runs_report_links_to_its_audit(drawn):
    assert 'href="audit.html"' in (drawn.directory / "report.html").read_text(encoding="utf-8")
    assert "match their recorded SHA-256" in (drawn.directory / "audit.html").read_text("utf-8")


def test_audit_names_each_edited_or_missing_file(toy, cli):
    run = toy.train().directory
    unchanged = cli("audit", run)
    assert unchanged.status == 0 and "files match their recorded SHA-256" in unchanged.out
    edited = [
        "htk/60_tie/tree.hed",
        "htk/70_mix02_pass2/hmmdefs",
        "htk/data/speaker2_clip2.fea",
        "htk/run.sh",
        "hypotheses/test.words.txt",
        "results.json",
    ]
    for name in edited:
        (run / name).write_bytes((run / name).read_bytes() + b"\xe9\n")
    (run / "htk/00_setup/proto").unlink()
    result = cli("audit", run, "--out", toy.directory / "audit")
    assert result.status == 1 and "missing: htk/00_setup/proto" in result.out
    assert sorted(re.findall(r"edited: (\S+)", result.out)) == edited
    assert "<code>htk/run.sh</code>" in (toy.directory / "audit/audit.html").read_text("utf-8")


def test_against_shows_how_a_run_departs_from_a_recipe(toy, cli):
    run = toy.train({"hmm.states": 2}).directory
    out = cli("audit", run, "--against", "ramage2013").out
    assert "hmm.states = 2    there: 3, stated (5.2" in out
    assert "hmm.silence" not in out
    assert "No setting departs" in cli("audit", run, "--against", run).out
