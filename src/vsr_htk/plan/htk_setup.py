"""A recipe's own HTK files and options, and their insertion into a plan."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vsr_htk.plan.flags import add_flags
from vsr_htk.plan.htk_settings import HtkSettings
from vsr_htk.plan.questions import Question, parse_questions
from vsr_htk.plan.rendering import Template, format_lines, load_shipped_templates
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.steps import Command, Plan, PlanFile, Step
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.files import read_text

USER_FILES_STEP = "00_user_files"
_TEMPLATE_SUFFIX = ".j2"
_QUESTIONS_FILE = "questions.hed"


@dataclass(frozen=True)
class HtkSetup:
    settings: HtkSettings = field(default_factory=HtkSettings)
    templates: Mapping[str, Template] = field(default_factory=dict)
    """By name without `.j2`, the templates that differ from the shipped ones."""
    scripts: Mapping[str, tuple[Template, ...]] = field(default_factory=dict)
    """By stage."""
    questions: tuple[Question, ...] = ()
    source_files: Mapping[str, str] = field(default_factory=dict)
    """The text of each of the user's files, by its name in the step `USER_FILES_STEP`."""

    @property
    def is_customised(self) -> bool:
        return bool(self.source_files or self.settings.flags or self.settings.config)

    def get_template(self, name: str) -> Template:
        return self.templates.get(name) or load_shipped_templates()[name]

    def build_user_files_step(self) -> Step:
        """Return the step that records the user's files, and writes `htk.config`."""
        texts = dict(self.source_files)
        for program, variables in self.settings.config.items():
            lines = (f"{name} = {_format_config_value(value)}" for name, value in variables.items())
            texts[f"{program}.config"] = format_lines(lines)
        files = (PlanFile(f"{USER_FILES_STEP}/{name}", text) for name, text in texts.items())
        return Step(USER_FILES_STEP, "Copy the recipe's own HTK files", tuple(files))

    def customise_plan[Result](self, plan: Plan[Result]) -> Plan[Result]:
        """Yield the steps of `plan`, with `htk.flags` and `htk.config` in their commands."""
        while True:
            try:
                step = next(plan)
            except StopIteration as stop:
                return stop.value
            phases = tuple(tuple(map(self._customise_command, phase)) for phase in step.phases)
            yield replace(step, phases=phases)

    def _customise_command(self, command: Command) -> Command:
        program = command.argv[0]
        # The recipe's HERest flags are for re-estimation; a `-u` would replace that of adaptation.
        flags = () if "-K" in command.argv else self.settings.flags.get(program, ())
        if program in self.settings.config:
            flags = (*flags, "-C", f"{USER_FILES_STEP}/{program}.config")
        return add_flags(command, flags) if flags else command


def get_user_files(steps: Iterable[Step]) -> dict[str, str]:
    """Return the text of each of the user's files in a plan, by name."""
    files = (file for step in steps if step.name == USER_FILES_STEP for file in step.files)
    return {Path(file.path).name: file.text or "" for file in files}


def render_run_script(steps: Sequence[Step]) -> str:
    template = load_shipped_templates()["run.sh"]
    if text := get_user_files(steps).get(template.path.name):
        template = Template(Path(template.path.name), text)
    return template.render(steps=steps)


def load_htk_setup(settings: HtkSettings, hmm: HmmSettings) -> HtkSetup:
    """Read every file that `settings` and `hmm` name. Raise VsrError for an unusable one."""
    templates = _read_templates(settings.templates) if settings.templates else {}
    source_files = {name + _TEMPLATE_SUFFIX: each.text for name, each in templates.items()}
    scripts, stages = {}, hmm.list_stages()
    for name, paths in settings.scripts.items():
        if (stage := re.sub(r"^mix0+", "mix", name.lower())) not in stages:
            raise UsageError(
                f"htk.scripts.{name}: this recipe has no such stage; it has {', '.join(stages)}"
            )
        scripts[stage] = tuple(Template(path, read_text(path)) for path in paths)
        for number, script in enumerate(scripts[stage], 1):
            source_files[f"after_{stage}.{number}.hed"] = script.text
    questions: tuple[Question, ...] = ()
    if hmm.contexts != "none" and (path := hmm.tying.questions):
        source_files[_QUESTIONS_FILE] = read_text(path)
        questions = parse_questions(source_files[_QUESTIONS_FILE], path)
    return HtkSetup(settings, templates, scripts, questions, source_files)


def _read_templates(directory: Path) -> dict[str, Template]:
    """Refuse a template of an unknown name, which would otherwise be ignored."""
    if not directory.is_dir():
        raise InputError(directory, "is not a directory, as `htk.templates` must be")
    shipped = load_shipped_templates()
    templates: dict[str, Template] = {}
    for path in sorted(directory.iterdir()):
        file_name = path.name.lower()
        name = file_name.removesuffix(".txt").removesuffix(_TEMPLATE_SUFFIX)
        if name in templates:
            raise InputError(path, f"and {templates[name].path.name} replace the same template")
        if name in shipped:
            templates[name] = Template(path, read_text(path))
        elif file_name.endswith((_TEMPLATE_SUFFIX, ".hed")) and not file_name.startswith("."):
            names = ", ".join(each + _TEMPLATE_SUFFIX for each in shipped)
            raise InputError(path, f"replaces no template; the templates are {names}")
    if not templates:
        raise InputError(directory, "has no template; `vsr-htk init --templates` copies them")
    return {name: each for name, each in templates.items() if each.text != shipped[name].text}


def _format_config_value(value: bool | float | str) -> str:
    if isinstance(value, bool):
        return "T" if value else "F"
    return f'"{value}"' if re.search(r"[ #]", str(value)) else str(value)
