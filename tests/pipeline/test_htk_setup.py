"""A recipe's own templates, questions, scripts, flags, variables and state counts."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from vsr_htk import validate
from vsr_htk.config.load import load_recipe
from vsr_htk.htk.models import read_models
from vsr_htk.pipeline.init import copy_templates
from vsr_htk.utils.errors import UsageError, VsrError

FAST = {"hmm.contexts": "none", "hmm.mixtures": 1, "hmm.start": "flat", "split.dev": 0}
QUESTIONS = """\
RO 100 "stats"
TR 0
QS  "R_NonBoundary"   { *+* }
QS "L_Front" { IY-*,ix-* }
QS R_Back {*+aa,
   *+uw}
QS "L_Absent" { dx-* }
QS "R_Front" { *+iy }
TR 2
"""
ARPA = """\\data\\
ngram 1=8
ngram 2=1

\\1-grams:
-99 <s> -0.3
-0.9 </s>
{}
\\2-grams:
-0.3 <s> bee

\\end\\
""".format("".join(f"-0.9 {word} 0\n" for word in ("bee", "me", "far", "to", "moo", "tea")))


def write_file(toy, name, text):
    (path := toy.directory / name).parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\r\n")
    return path


def edit_template(toy, name, old, new):
    directory = toy.directory / "templates"
    if not directory.exists():
        copy_templates(directory)
    text = (directory / name).read_text()
    assert old in text
    write_file(toy, f"templates/{name}", text.replace(old, new))
    return {"htk.templates": directory}


def get_models(result, step):
    return read_models(result.directory / "htk" / step / "hmmdefs").models


def test_every_change_reaches_the_models_the_plan_and_the_script(toy, engine):
    edit_template(toy, "run.sh.j2", "set -eu", "set -eu # my script")
    overrides = edit_template(toy, "proto.j2", "0.6 0.4", "0.75 0.25") | {
        "hmm.tying.questions": write_file(toy, "questions.hed", QUESTIONS),
        "hmm.model_states": {"AA": 4, "b": 2, "sil": 4},
        "htk.scripts": {
            "triphones": write_file(toy, "skip.hed", "AT 2 4 0.125 {sil.transP}"),
            "mix2": write_file(toy, "split.hed", "MU 3 {sil.state[2-{{ states + 1 }}].mix}"),
        },
        "htk.flags": {"herest": "-m 2"},
        "htk.config": {"HVite": {"AllowCxtExp": True}},
        "decode.words.grammar": write_file(toy, "model.arpa", ARPA),
        "decode.words.penalty": -10,
        "decode.words.scale": 2,
    }
    result = toy.train(overrides, engine=engine)
    work = result.directory / "htk"
    flat = get_models(result, "11_flat_start")
    assert flat["m"].transitions.matrix[1, 1] == 0.75
    assert [len(flat[name].states) for name in ("b", "m", "aa", "sil")] == [2, 3, 4, 4]
    assert get_models(result, "59_triphones_script1")["sil"].transitions.matrix[1, 3] == 0.125
    assert len(get_models(result, "70_mix02_script1")["sil"].states[0].weights) == 3
    questions = [x for x in (work / "60_tie/tree.hed").read_text().split("\n") if x[:2] == "QS"]
    assert questions == [
        'QS "R_NonBoundary" { *+* }',
        'QS "L_Front" { iy-* }',
        'QS "R_Back" { *+aa,*+uw }',
        'QS "R_Front" { *+iy }',
    ]
    script = (work / "run.sh").read_text()
    assert "# my script" in script and "HERest -m 2 -T 1" in script and " -m 1 " not in script
    assert "/config -C 00_user_files/HVite.config" in script
    assert (work / "00_user_files/HVite.config").read_text() == "ALLOWCXTEXP = T\n"
    assert result.results["scores"]["test"]["words"]["accuracy"] > 80
    assert result.results["model"]["trees"] == 3 * 7 + 1 - 1
    if engine == "htk":
        final_models = work / "70_mix02_script1/hmmdefs"
        expected = final_models.read_bytes()
        final_models.unlink()
        subprocess.run([work / "run.sh"], check=True, capture_output=True, env=os.environ)
        assert final_models.read_bytes() == expected


def test_an_edited_script_reruns_later_steps_and_shows_in_the_audit(toy, cli):
    script = write_file(toy, "edit.hed", "AT 2 4 0.25 {sil.transP}")
    overrides = FAST | {"htk.scripts": {"realigned": script}, "htk.script_passes": 1}
    first = toy.train(overrides)
    write_file(toy, "edit.hed", "AT 2 4 0.5 {sil.transP}")
    stored_recipe = first.directory / "recipe.yaml"
    output = cli("audit", stored_recipe, "--against", first.directory).out
    assert "file after_realigned.1.hed = SHA-256" in output
    second = toy.train(overrides)
    assert second.results["checksums"]["models"] != first.results["checksums"]["models"]
    assert min(second.results["step_seconds"]) == "49_realigned_script1"
    assert "49_realigned_scripted_pass1" in second.results["step_seconds"]


@pytest.mark.parametrize(
    ("overrides", "script", "expected"),
    [
        ({"htk.flags": {"HERest": "-t 250 150 1000"}}, "", "HERest does not support the option -t"),
        ({"htk.config": {"HERest": {"MINVAR": 0.1}}}, "", "does not support MINVAR = 0.1"),
        ({}, "RT 2 4 {sil.transP}", "HHEd does not support the command RT"),
        ({}, "TI v {*.state[2].mix[1].cov}", "HHEd does not support the item"),
        ({}, "TI m {*.state[2].mix}", "HHEd does not support TI"),
    ],
)
def test_what_the_builtin_engine_lacks_is_refused_before_any_work(toy, overrides, script, expected):
    scripts = {"htk.scripts": {"silence": write_file(toy, "edit.hed", script)}}
    with pytest.raises(VsrError, match=f"{expected}.*needs HTK"):
        toy.train(FAST | overrides | scripts)
    assert not (toy.directory / "run/htk").exists()


@pytest.mark.parametrize(
    ("stage", "script"),
    [("monophones", "TI grand {*.state[2-4].mix[1].cov}"), ("realigned", "FC")],
)
def test_htk_runs_what_only_it_supports(toy, htk_bin, stage, script):
    overrides = {
        "htk.scripts": {stage: write_file(toy, "edit.hed", script)},
        "htk.script_passes": 1,
        "htk.flags": {"HERest": "-A -t 500 500 2000"},
    }
    result = toy.train(FAST | overrides, engine="htk")
    last_step = result.results["training"][-1]["step"]
    text = (result.directory / "htk" / last_step / "hmmdefs").read_text()
    assert text.count('~v "grand"') > 20 or "<INVCOVAR>" in text
    assert result.results["scores"]["test"]["words"]["accuracy"] > 80


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("tree.hed.j2", "RO 1\n{{ treshold }}", r"tree.hed.j2, line 2: 'treshold' is undefined"),
        ("tree.hed.j2", "{% for %}", r"tree.hed.j2, line 1: Expected an expression"),
        ("config.j2", "{{ contexts.__class__.__mro__ }}", "unsafe"),
        ("run.sh.j2", "{{ steps.pop() }}", "unsafe"),
        ("trees.hed.j2", "", "replaces no template"),
        ("proto.j2", "~o <VECSIZE> 6 <USER> <FULLC>", "full covariances"),
    ],
)
def test_an_unusable_template_is_named_by_validate(toy, name, text, expected):
    directory = write_file(toy, f"templates/{name}", text).parent
    [error] = validate(toy.write_recipe(), {"htk.templates": directory}, 1, engine="builtin").errors
    assert pytest.raises(VsrError, match=expected).matches(VsrError(error))


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("htk.flags", {"HVite": "-t 250"}, "use `decode.words.beam`"),
        ("htk.flags", {"HERest": "-H /tmp/models"}, "the plan sets it"),
        ("htk.flags", {"HERest": "-B"}, "changes output"),
        ("htk.flags", {"HInit": "-v 1"}, "no plan runs HInit"),
        ("htk.config", {"HVite": {"A": "x\nB = y"}}, "one line"),
    ],
)
def test_options_that_would_break_the_plan_are_refused(toy, key, value, expected):
    with pytest.raises(UsageError, match=expected):
        load_recipe(toy.write_recipe(), {key: value})


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("hmm.tying.questions", 'QS "L_a" { zz-* }', "none of the modelled units"),
        ("hmm.tying.questions", 'QS "a" { b-* }\nQS "L_a" b-*', "line 2"),
        ("htk.scripts.tied", "CO list", "CO changes the list of models"),
        ("htk.scripts.tied", "LS /data/stats", "outside the run"),
        ("htk.scripts.tied", "// a comment\nmu 2 {*.state[2].mix}", "mu is not.*write MU"),
        (
            "htk.scripts.tied",
            "MU 2 {(*-IY+*,b).state[2-4].mix}",
            "unit IY; write its HTK symbol, iy",
        ),
        ("htk.scripts.mix8", "", "no such stage"),
    ],
)
def test_unusable_questions_and_scripts_are_refused(toy, key, text, expected):
    with pytest.raises(VsrError, match=expected):
        toy.train({key: write_file(toy, "own.hed", text)})


def test_a_state_count_for_an_unknown_unit_is_refused(toy):
    with pytest.raises(VsrError, match=r"model_states.aaa: no such unit.*did you mean aa"):
        toy.train({"hmm.model_states.aaa": 4})


def test_audit_lists_the_symbols_of_non_ascii_words_and_phones(toy, cli):
    toy.lexicon["şu"] = ["ʃ uw"]
    toy.grammar_words.append("şu")
    for grammar in ("loop", toy.directory / "grammar.txt"):
        setting = f"decode.words.grammar={grammar}"
        output = cli(
            "audit", toy.write_recipe(), "--set", setting, "--out", toy.directory / "a"
        ).out
        assert "word şu = u_" in output and "unit ʃ = x_" in output
        assert "şu" in (toy.directory / "a/audit.html").read_text()


def test_init_copies_the_templates_and_never_overwrites_them(cli, tmp_path):
    recipe, directory = tmp_path / "recipe.yaml", tmp_path / "my templates"
    cli("init", recipe, "--templates", directory)
    assert load_recipe(recipe).htk.templates == directory
    assert len(list(directory.glob("*.j2"))) == 15
    with pytest.raises(UsageError, match="exists"):
        copy_templates(directory)


@pytest.mark.parametrize("page", ["own-htk-setup.md", "whole-words.md"])
def test_how_to_page_runs(page, cli, drawn, tmp_path, monkeypatch):
    """A block after a sentence that ends with a file name is that file."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(drawn.directory / "recipe.yaml", "demo")
    text = (Path(__file__).parents[2] / "docs/how-to" / page).read_text("utf-8")
    trained_count = 0
    for name, language, code in re.findall(r"(?:`([^`\n]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.S):
        if name:
            Path(name).write_text(code)
        for line in code.splitlines() if language == "sh" and "DIRECTORY" not in code else ():
            arguments = shlex.split(line)[1:]
            if arguments[0] == "train":
                arguments += ["--engine=builtin", "--jobs=1", f"--cache={drawn.directory}/cache"]
                trained_count += 1
            result = cli(*arguments)
            assert result.status == 0, result.err
    assert trained_count == 1
