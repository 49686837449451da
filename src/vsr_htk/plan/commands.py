"""Every HTK command line that a plan can hold. `flags.py` documents each flag."""

from collections.abc import Mapping, Sequence

from vsr_htk.plan.steps import NULL_LABEL, Command, ModelPaths

SPEAKER_MASK = "%%%%%%%/*"
"""It matches the directory of a script entry's logical name, which is its speaker's symbol."""
TRANSFORM_EXTENSION = "cmllr"

Phases = tuple[tuple[Command, ...], ...]


def _build_command(directory: str, log_name: str, *argv: object) -> Command:
    return Command(tuple(str(argument) for argument in argv), f"{directory}/{log_name}.log")


def build_hparse(directory: str, grammar: str, network: str) -> Phases:
    return ((_build_command(directory, "HParse", "HParse", grammar, network),),)


def build_hcompv(directory: str, config: str, floor: float, script: str, proto: str) -> Phases:
    options = ("-T", 1, "-C", config, "-f", floor, "-m", "-S", script, "-M", directory)
    return ((_build_command(directory, "HCompV", "HCompV", *options, proto),),)


def build_hhed(directory: str, models: ModelPaths, script: str) -> Phases:
    options = ("-T", 1, "-H", models.definitions, "-w", f"{directory}/hmmdefs")
    return ((_build_command(directory, "HHEd", "HHEd", *options, script, models.model_list),),)


def list_accumulators(directory: str, shard_count: int) -> tuple[str, ...]:
    shards = range(1, shard_count + 1) if shard_count > 1 else ()
    return tuple(f"{directory}/HER{shard}.acc" for shard in shards)


def build_herest(
    directory: str,
    config: str,
    models: ModelPaths,
    labels: str,
    scripts: Sequence[str],
    max_added_mixtures: int,
) -> Phases:
    """Return one pass, after which HHEd may add `max_added_mixtures` components to a state."""
    common = ("HERest", "-T", 1, "-C", config, "-H", models.definitions, "-M", directory)
    update = ("-m", 1, "-w", 2 * max_added_mixtures + 1, "-s", f"{directory}/stats")
    if len(scripts) == 1:
        argv = (*common, "-I", labels, "-S", scripts[0], *update, models.model_list)
        return ((_build_command(directory, "HERest", *argv),),)
    shards = tuple(
        _build_command(
            directory,
            f"HERest.{shard}",
            *(*common, "-I", labels, "-S", script, "-p", shard, models.model_list),
        )
        for shard, script in enumerate(scripts, 1)
    )
    accumulators = list_accumulators(directory, len(scripts))
    merge = (*common, *update, "-p", 0, models.model_list, *accumulators)
    return shards, (_build_command(directory, "HERest", *merge),)


def list_transform_options(directory: str) -> tuple[str, ...]:
    """Return the options that find each file's transform, and its base class, in `directory`."""
    return "-h", SPEAKER_MASK, "-J", directory, TRANSFORM_EXTENSION


def build_transform_estimation(
    directory: str,
    models: ModelPaths,
    labels: str,
    configs: Mapping[str, str],
    input_directory: str | None,
) -> Phases:
    """`configs` is by script. The alignment uses the transforms in `input_directory`, if any."""
    inputs = (
        *("-a",) * bool(input_directory),
        *list_transform_options(input_directory or directory),
    )
    options = ("-u", "a", *inputs, "-K", directory, TRANSFORM_EXTENSION, "-I", labels)
    return (
        tuple(
            _build_command(
                directory,
                f"HERest.{shard}",
                *("HERest", "-T", 1, "-C", config, "-H", models.definitions, *options),
                *("-S", script, models.model_list),
            )
            for shard, (script, config) in enumerate(configs.items(), 1)
        ),
    )


def build_hvite(
    directory: str,
    config: str,
    models: ModelPaths,
    dictionary: str,
    scripts: Sequence[str],
    search_options: Sequence[object],
    label_directory: str = "*",
    macro_files: Sequence[str] = (),
) -> Phases:
    """Return forced alignment or recognition, as `search_options` selects.

    `macro_files` is empty, or has a file for each script, which is loaded before the models.
    """
    macros: Sequence[Sequence[str]] = [("-H", path) for path in macro_files] or [()] * len(scripts)
    return (
        tuple(
            _build_command(
                directory,
                f"HVite.{shard}",
                *("HVite", "-T", 1, "-C", config, *macro, "-H", models.definitions),
                *("-l", label_directory, *search_options),
                *("-S", script, "-i", f"{directory}/output.{shard}.mlf"),
                *(dictionary, models.model_list),
            )
            for shard, (script, macro) in enumerate(zip(scripts, macros, strict=True), 1)
        ),
    )


def build_hresults(
    directory: str, references: str, labels: str, hypotheses: Sequence[str], print_matrix: bool
) -> Phases:
    options = (*(["-p"] if print_matrix else []), "-e", "???", NULL_LABEL, "-I", references)
    return ((_build_command(directory, "HResults", "HResults", *options, labels, *hypotheses),),)
