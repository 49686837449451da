"""HHEd: execution of an edit script."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from vsr_htk.engine.builtin.editing.editor import EmptyItemListError, ModelEditor
from vsr_htk.engine.builtin.editing.items import parse_items
from vsr_htk.engine.builtin.editing.trees import format_forest, read_forest
from vsr_htk.engine.builtin.job import Job, parse_number
from vsr_htk.engine.builtin.packed import load_model_list, save_model_list
from vsr_htk.htk.models_reader import MAX_COMPONENTS, MAX_STREAMS
from vsr_htk.htk.strings import split_fields
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import read_text, write_atomic

_ARGUMENT_COUNTS = {
    "AT": 4,
    "AU": 1,
    "CL": 1,
    "CO": 1,
    "LT": 1,
    "MU": 2,
    "QS": 2,
    "RO": 2,
    "ST": 1,
    "SU": 1,  # The stream count, which that many widths follow.
    "TB": 3,
    "TI": 2,
    "TR": 1,
}
_ITEM_KINDS = {
    "AT": {"transP"},
    "MU": {"mix"},
    "QS": {"model"},
    "TB": {"state"},
    "TI": {"transP", "state"},
}
_TOKEN = re.compile(r"""\{[^}]*\}|"[^"\n]*"|'[^'\n]*'|[^\s{]+|\S""")


def run_tool(job: Job, arguments: Sequence[str]) -> None:
    options = job.parse_options(arguments, {"-C": 1, "-H": 1, "-w": 1})
    job.read_config(options)
    script, list_file = options.get_positional_arguments("an edit script", "a model list")
    output_file = options.get_text("-w")
    commands = list(_read_script(job, job.cwd / script))
    editor = ModelEditor(job.load_models(options.get_text("-H")), load_model_list(job, list_file))
    job.log_line(f"HHEd\n {len(editor.model_list)}/{len(editor.models)} Models Loaded")
    for line_number, words in commands:
        try:
            _apply_command(job, editor, words)
        except EmptyItemListError as warning:
            job.log_warning(2631, f"{words[0]}: {warning}")
        except InputError:
            raise
        except VsrError as error:
            raise InputError(job.cwd / script, str(error), line_number) from error
    job.save_models(output_file, editor.build_model_set())
    job.log_line("Edit Complete")


def _read_script(job: Job, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each command's line number, and its name followed by its arguments."""
    text = read_text(path)
    tokens = _TOKEN.finditer(text)
    line_number, position = 1, 0
    for token in tokens:
        line_number, position = (
            line_number + text.count("\n", position, token.start()),
            token.start(),
        )
        if (command := token[0]) not in _ARGUMENT_COUNTS:
            error = job.build_unsupported_error(f"the command {command}")
            raise InputError(path, str(error), line_number) from error
        values = [
            value[0].strip("\"'")
            for _, value in zip(range(_ARGUMENT_COUNTS[command]), tokens, strict=False)
        ]
        if len(values) < _ARGUMENT_COUNTS[command] or not all(values):
            raise InputError(
                path, f"{command} needs {_ARGUMENT_COUNTS[command]} arguments", line_number
            )
        try:
            if command == "SU":
                count = int(parse_number(values[0], "SU", minimum=2))
                values += [token[0] for token in islice(tokens, min(count, MAX_STREAMS))]
                if len(values) <= count:
                    raise VsrError(f"SU needs a stream count of 2 to {MAX_STREAMS}, and the widths")
            _check_item_kinds(job, command, values[-1])
        except VsrError as error:
            raise InputError(path, str(error), line_number) from error
        yield line_number, [command, *values]


def _check_item_kinds(job: Job, command: str, items: str) -> None:
    if supported_kinds := _ITEM_KINDS.get(command):
        kinds = {item.kind for item in parse_items(items)}
        if len(kinds) > 1 or not kinds <= supported_kinds:
            raise job.build_unsupported_error(f"{command} with the items {items}")


def _apply_command(job: Job, editor: ModelEditor, words: list[str]) -> None:
    match words:
        case ["AT", *numbers, items]:
            start, end, probability = (parse_number(text, "AT") for text in numbers)
            editor.add_transition(int(start), int(end), probability, parse_items(items))
        case ["TI", name, items]:
            editor.tie_items(name, parse_items(items))
        case ["CL", name]:
            editor.clone_models(load_model_list(job, name))
        case ["MU", text, items]:
            if (count := int(parse_number(text, "MU", minimum=1))) > MAX_COMPONENTS:
                raise VsrError(f"MU {text}: a state can have at most {MAX_COMPONENTS} components")
            editor.split_mixtures(count, parse_items(items), relative=text.startswith("+"))
        case ["SU", _, *widths]:
            editor.split_streams([int(parse_number(text, "SU", minimum=1)) for text in widths])
        case ["RO", threshold, name]:
            editor.min_occupancy = parse_number(threshold, "RO", minimum=0)
            editor.set_occupancy(_read_statistics(job.cwd / name))
        case ["QS", name, items]:
            editor.add_question(name, parse_items(items))
        case ["TB", gain, name, items]:
            untied_count, tied_count = editor.build_tree(
                parse_number(gain, "TB", 0), name, parse_items(items)
            )
            job.log_line(f"TB {gain} {name}\n TB: Stats {untied_count}->{tied_count}")
        case ["ST", name]:
            write_atomic(job.cwd / name, format_forest(editor.forest))
        case ["LT", name]:
            editor.add_forest(read_forest(job.cwd / name))
        case ["AU", name]:
            editor.add_unseen_models(load_model_list(job, name))
        case ["CO", name]:
            editor.compact_models()
            save_model_list(job, name, editor.model_list)
            job.log_line(
                f" CO: HMMs {len(editor.model_list)} Logical {len(editor.models)} Physical"
            )
        case ["TR", level]:
            parse_number(level, "TR")


def _read_statistics(path: Path) -> dict[str, list[float]]:
    """Return the state occupancies of each model, in frames."""
    occupancies = {}
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if not (fields := split_fields(line)):
            continue
        try:
            occupancies[fields[1]] = [
                parse_number(text, "occupancy", minimum=0) for text in fields[3:]
            ]
        except (IndexError, VsrError) as error:
            raise InputError(path, "is not a line of HERest's statistics", line_number) from error
    return occupancies
