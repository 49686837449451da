"""A repeated command keeps its inputs, the user's files and edits, and its earlier results."""

import logging
import shutil

import pytest

from vsr_htk import sweep, train
from vsr_htk.htk.labels import format_mlf
from vsr_htk.pipeline.audit import audit
from vsr_htk.plan.step_records import remove_step_files, start_step
from vsr_htk.plan.steps import Command, PlanFile, Step
from vsr_htk.storage.outputs import JOURNAL_FILE, BackupGuard, list_files
from vsr_htk.storage.results_builder import build_results
from vsr_htk.utils.errors import UsageError

QUICK = {
    "hmm": {"contexts": "none", "mixtures": 1, "realign": False},
    "hmm.passes": {"monophones": 1, "silence": 1},
    "decode.phones.grammar": "none",
}
EXECUTION = {"engine": "builtin", "jobs": 1}


def read_files(directory, names):
    return {name: (directory / name).read_bytes() for name in names}


def list_backups(directory):
    return [name for name in list_files(directory) if ".backup-" in name]


def run_sweep(toy, overrides=None):
    settings, vary = QUICK | (overrides or {}), {"hmm.states": [2, 3]}
    return sweep(toy.write_recipe(), toy.directory / "sweep", settings, vary=vary, **EXECUTION)


def test_edited_outputs_are_backed_up_named_and_made_again(toy, caplog):
    run = toy.train(QUICK).directory
    names = ["htk/30_silence/silence.hed", "htk/data/speaker2_clip2.fea", "htk/run.sh"]
    names += ["hypotheses/test.words.txt", "model.vsr", "recipe.yaml", "report.html"]
    originals = read_files(run, names)
    for name in names:
        (run / name).write_text("edit")
    with caplog.at_level(logging.WARNING):
        toy.train(QUICK)
    assert read_files(run, names) == originals
    assert read_files(run, list_backups(run)) == {f"{name}.backup-1": b"edit" for name in names}
    assert all(str(run / name) in caplog.text for name in names)
    assert audit(run).changed_files == []


@pytest.mark.parametrize("has_journal", [True, False])
def test_extra_files_stay_and_only_unedited_stale_outputs_are_deleted(toy, has_journal):
    run = toy.train(QUICK).directory
    (stale_step,) = run.glob("htk/85_dev_words*")
    names = ["htk/00_setup/notes", "htk/data/my.fea", "htk/01_mine/hmmdefs", "hypotheses/my.txt"]
    names += [f"htk/{stale_step.name}/notes", "alignments/my.mlf"]
    for name in names:
        (run / name).parent.mkdir(exist_ok=True)
        (run / name).write_text("mine")
    if not has_journal:
        (run / JOURNAL_FILE).unlink()
    toy.train(QUICK | {"hmm.states": 2, "split.dev": 0})
    assert read_files(run, names) == dict.fromkeys(names, b"mine")
    assert list_files(stale_step) == ["notes"] and not (run / "hypotheses/dev.words.txt").exists()
    # Only the journal has the checksums of the pages.
    pages = [] if has_journal else ["audit.html.backup-1", "report.html.backup-1"]
    assert list_backups(run) == pages
    assert not {check.path for check in audit(run).checks} & set(names)


def test_inputs_that_an_earlier_run_wrote_survive(toy):
    run = toy.train(QUICK).directory
    BackupGuard(run, "train").write_file("alignments/phones.mlf", format_mlf(toy.times))
    toy.train(QUICK | {"timed_labels.source": run / "alignments/phones.mlf"})
    assert (run / "alignments/phones.mlf").read_text() == format_mlf(toy.times)

    (run / "lexicon.txt").write_text(edit := (run / "lexicon.txt").read_text() + "bee b uw\n")
    with pytest.raises(UsageError, match=r"lexicon\.txt is an input"):
        toy.train(QUICK | {"lexicon.dictionary": run / "lexicon.txt"})
    assert (run / "lexicon.txt").read_text() == edit


def test_an_edited_recipe_in_its_run_directory_is_used_and_unchanged(toy):
    run = toy.train(QUICK).directory
    edit = (run / "recipe.yaml").read_text().replace("states: 3", "states: 2  # fewer")
    (run / "recipe.yaml").write_text(edit)
    train(run, run, **EXECUTION)
    with pytest.raises(UsageError, match="is your own recipe"):
        train(run, run, {"hmm.states": 4}, **EXECUTION)
    assert (run / "recipe.yaml").read_text() == edit and audit(run).changed_files == []


def test_recipes_with_one_name_do_not_share_a_default_directory(toy, monkeypatch, cli):
    monkeypatch.chdir(toy.directory)
    recipe = toy.write_recipe()
    other_recipe = shutil.copy(recipe, recipe.with_suffix(".yml"))
    assert cli("audit", recipe).status == cli("audit", recipe).status == 0
    assert cli("audit", other_recipe).status == 2
    first = train(recipe, overrides=QUICK, **EXECUTION)
    with pytest.raises(UsageError, match=r"holds the output of the recipe .*toy\.yaml"):
        train(other_recipe, overrides=QUICK, **EXECUTION)
    assert train(first.directory, **EXECUTION).results == first.results


def test_an_interrupted_sweep_keeps_its_earlier_results_and_edits(toy, monkeypatch):
    first = run_sweep(toy)
    cell = first.cell_directories["hmm.states=2"]
    names = ["sweep.json", "sweep.csv", "report.html", f"{cell.name}/results.json"]
    before = read_files(first.directory, names)
    (cell / "htk/20_monophones_pass1/hmmdefs").write_text("mine")
    shutil.copy(cell / "htk/data/speaker2_clip2.fea", cell / "htk/data/my.fea")

    def interrupt_second_cell(recipe, *arguments, **keywords):
        if recipe.hmm.states == 3:
            raise KeyboardInterrupt
        return build_results(recipe, *arguments, **keywords)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("vsr_htk.pipeline.train.build_results", interrupt_second_cell)
        run_sweep(toy, {"split.dev": 0})
    assert read_files(first.directory, names) == before
    assert "dev" not in run_sweep(toy, {"split.dev": 0}).results["hmm.states=2"]["scores"]
    assert read_files(cell, list_backups(cell)) == {
        "htk/20_monophones_pass1/hmmdefs.backup-1": b"mine"
    }
    assert (cell / "htk/data/my.fea").stat().st_nlink == 1


def test_an_unfinished_step_loses_only_its_partial_outputs(tmp_path):
    command = Command(("HHEd", "-M", "60_tie", "60_tie/tree.hed"), "60_tie/HHEd.log")
    step = Step("60_tie", "Tie", (PlanFile("60_tie/tree.hed", "ST 60_tie/trees"),), ((command,),))
    start_step(tmp_path, step, {"60_tie/tree.hed": b"ST 60_tie/trees"})
    for name in ("hmmdefs", "HHEd.log", "trees", "tree.hed", "notes"):
        (tmp_path / name).write_text("text")
    remove_step_files(tmp_path)
    assert list_files(tmp_path) == ["notes", "tree.hed.backup-1"]
