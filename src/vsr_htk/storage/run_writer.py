"""Replacing the results of a locked run directory, without loss of inputs or the user's edits."""

import contextlib
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from vsr_htk.config.load import format_recipe, load_recipe
from vsr_htk.config.schema import Recipe
from vsr_htk.plan.parameter_files import upgrade_parameter_index
from vsr_htk.runtime.backup import move_to_backup
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.storage.checksums import (
    CHECKSUMS_FILE,
    Checksums,
    list_work_files,
    read_checksums,
    write_checksums,
)
from vsr_htk.storage.outputs import BackupGuard, list_files
from vsr_htk.storage.plan_file import PLAN_COMMAND
from vsr_htk.storage.results import RESULTS_FILE
from vsr_htk.storage.run_files import (
    INPUT_COPIES,
    PAGE_FILES,
    RECIPE_FILE,
    RESULT_FILES,
    WORK_DIRECTORIES,
)
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.files import write_atomic

_STAGING_DIRECTORY = ".pending-results"


class RunWriter:
    def __init__(self, directory: Path, recipe: Recipe, inputs: Collection[Path]) -> None:
        self.directory = directory
        self.recipe = recipe
        self._inputs = inputs
        self._recipe_path = directory / RECIPE_FILE
        self._staging_directory = directory / _STAGING_DIRECTORY

    def prepare_directory(self, work_directories: Collection[str]) -> None:
        """Raise `UsageError` if the run would replace one of its inputs. Call this first."""
        shutil.rmtree(self._staging_directory, ignore_errors=True)
        create_journal(self.directory)
        check_work_inputs(self.directory, work_directories, self._inputs)
        guard = self._create_guard()
        guard.check_names(
            name for name in RESULT_FILES if not (name in INPUT_COPIES and guard.is_unedited(name))
        )
        is_edited = guard.is_recorded(RECIPE_FILE) and not guard.is_unedited(RECIPE_FILE)
        if is_edited and self._is_recipe_input() and not self._keeps_recipe_file():
            raise UsageError(
                f"{self._recipe_path} is your own recipe, and the run would replace it with other "
                "settings. Put them in that file, or choose another --out."
            )

    def write_initial_recipe(self) -> None:
        """Write recipe.yaml, unless it describes earlier results."""
        if not (self.directory / RESULTS_FILE).exists() and not self._is_recipe_input():
            self._create_guard().write_file(RECIPE_FILE, format_recipe(self.recipe))

    @contextlib.contextmanager
    def stage_results(self, work_directories: Collection[str]) -> Iterator[Path]:
        """Yield a directory for the result files, and add recipe.yaml and checksums.json to it."""
        staging_directory = self._staging_directory
        try:
            yield staging_directory
            digests = {n: hash_file(staging_directory / n) for n in list_files(staging_directory)}
            if self._keeps_recipe_file():
                digests[RECIPE_FILE] = hash_file(self._recipe_path)
            else:
                write_atomic(staging_directory / RECIPE_FILE, format_recipe(self.recipe))
                digests[RECIPE_FILE] = hash_file(staging_directory / RECIPE_FILE)
            for name in work_directories:
                digests |= list_work_files(self.directory, name)
            write_checksums(staging_directory, Checksums(files=dict(sorted(digests.items()))))
        except BaseException:
            shutil.rmtree(staging_directory, ignore_errors=True)
            raise

    def publish_results(self) -> None:
        """Replace the earlier results, and their pages, by the staged ones if there are any."""
        if self._staging_directory.exists():
            if (self._staging_directory / RECIPE_FILE).exists() and self._is_recipe_input():
                move_to_backup(self._recipe_path, "is an input, and the run has other settings")
            self._create_guard().publish_files(self._staging_directory, remove_stale=True)
            shutil.rmtree(self._staging_directory)

    def has_pages(self) -> bool:
        return all(map(self._create_guard().is_unedited, PAGE_FILES))

    def replace_pages(self) -> contextlib.AbstractContextManager[None]:
        return self._create_guard().rewrite_files(PAGE_FILES)

    def _create_guard(self) -> BackupGuard:
        return BackupGuard(self.directory, "train", self._inputs)

    def _is_recipe_input(self) -> bool:
        return self._recipe_path.resolve() in self._inputs and self._recipe_path.exists()

    def _keeps_recipe_file(self) -> bool:
        return self._is_recipe_input() and load_recipe(self._recipe_path) == self.recipe


def check_work_inputs(
    directory: Path, work_directories: Collection[str], inputs: Collection[Path]
) -> None:
    """Raise `UsageError` if an input is a file that a plan in `work_directories` wrote."""
    root = directory.resolve()
    for name in work_directories:
        if inner_inputs := [path for path in inputs if path.is_relative_to(root / name)]:
            guard = BackupGuard(directory, PLAN_COMMAND, inner_inputs)
            guard.check_names(list_work_files(directory, name, include_steps=True))


def create_journal(directory: Path) -> None:
    """Start the journal of a directory's results, from its checksums.json if it has that."""
    if BackupGuard(directory, "train").is_recorded(PAGE_FILES[0]):
        return
    digests: dict[str, str] = {}
    with contextlib.suppress(InputError):
        if digests := dict(read_checksums(directory).files):
            digests[CHECKSUMS_FILE] = hash_file(directory / CHECKSUMS_FILE)
    for name in WORK_DIRECTORIES:
        upgrade_parameter_index(directory / name, digests)
    # An empty digest matches no content, so such a file is backed up when it is stale.
    patterns = (*RESULT_FILES, *PAGE_FILES, "hypotheses/*.*.txt", "references/*.*.txt")
    paths = () if digests else (path for pattern in patterns for path in directory.glob(pattern))
    results = dict.fromkeys(
        [*PAGE_FILES, *(p.relative_to(directory).as_posix() for p in paths)], ""
    )
    plans = {}
    for name, digest in digests.items():
        if not name.startswith(tuple(f"{each}/" for each in WORK_DIRECTORIES)):
            results[name] = digest
        elif not name.endswith(".fea"):
            plans[name] = digest
    BackupGuard(directory, "train").record_digests(results)
    BackupGuard(directory, PLAN_COMMAND).record_digests(plans)
