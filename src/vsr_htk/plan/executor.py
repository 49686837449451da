"""Executing a plan in its work directory, which holds the parameter files and each step."""

import contextlib
import re
import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.step_outputs import collect_step_outputs
from vsr_htk.plan.step_records import (
    PATH_PATTERN,
    finish_step,
    read_intact_outputs,
    remove_step_files,
    start_step,
)
from vsr_htk.plan.steps import Command, Plan, Step
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.utils.files import replace_atomically, write_atomic

_STEP_DIRECTORY = re.compile(r"\d\d_\w[\w.-]*")


class PlanExecutor:
    """Executes a step only if its commands, its inputs or its outputs changed."""

    def __init__(self, directory: Path, resources: Resources) -> None:
        self.directory = directory
        self.step_seconds: dict[str, float] = {}
        """The engine's wall time for each step that it executed."""
        self.steps: list[Step] = []
        """The finished steps, without the text of files that depend on the data."""
        self.digests: dict[str, str] = {}
        """For each file so far, a hash of its content and of the files that it names."""
        self._resources = resources

    def run_plan[Result](self, plan: Plan[Result], context: PlanContext) -> Result:
        assert context.data is not None
        while True:
            try:
                step = next(plan)
            except StopIteration as stop:
                return stop.value
            self._complete_step(step)
            collect_step_outputs(step, context.data, context.outputs)

    def remove_stale_steps(self) -> None:
        """Remove the step directories that only earlier recipes had."""
        step_names = {step.name for step in self.steps}
        for directory in self.directory.iterdir():
            is_step = _STEP_DIRECTORY.fullmatch(directory.name) and directory.is_dir()
            if is_step and directory.name not in step_names:
                remove_step_files(directory)
                with contextlib.suppress(OSError):  # It holds the user's files.
                    directory.rmdir()

    def _complete_step(self, step: Step) -> None:
        contents = {file.path: (file.text or "").encode() for file in step.files}
        for path, content in contents.items():
            named = (
                PATH_PATTERN.findall(content.decode()) if path.endswith((".scp", ".hed")) else []
            )
            self.digests[path] = compute_cache_key(content, [self.digests.get(n) for n in named])
        inputs = [[self.digests.get(word, word) for word in argv] for argv, _ in step.commands]
        file_digests = [self.digests[path] for path in contents]
        key = compute_cache_key(self._resources.engine.checksums, step.name, inputs, file_digests)

        outputs = read_intact_outputs(self.directory / step.name, key)
        if outputs is None:
            outputs = self._rebuild_step(step, key, contents)
        for name, digest in outputs.items():
            if f"{step.name}/{name}" not in contents:
                self.digests[f"{step.name}/{name}"] = digest
        if step.kind == "adapt":  # Later commands name only the directory of the transforms.
            self.digests[step.name] = compute_cache_key(sorted(outputs.items()))
        files = (f._replace(text=None) if f.data_dependency else f for f in step.files)
        self.steps.append(replace(step, files=tuple(files)))

    def _rebuild_step(self, step: Step, key: str, contents: Mapping[str, bytes]) -> dict[str, str]:
        step_directory = self.directory / step.name
        user_files = start_step(step_directory, step, contents)
        if not (step.phases and self._copy_from_other_run(step_directory, key)):
            for path, content in contents.items():
                write_atomic(self.directory / path, content)
            if step.phases:
                self._run_commands(step)
                self._resources.cache.store("steps", key, str(step_directory))
        return finish_step(step_directory, key, user_files)

    def _copy_from_other_run(self, step_directory: Path, key: str) -> bool:
        """Copy the step from a run that shares the cache, if that run still has it."""
        source = self._resources.cache.load("steps", key)
        if not source or not (outputs := read_intact_outputs(Path(source), key)):
            return False
        for name in outputs:
            with replace_atomically(step_directory / name) as temporary_path:
                shutil.copyfile(Path(source) / name, temporary_path)
        return all(hash_file(step_directory / name) == digest for name, digest in outputs.items())

    def _run_commands(self, step: Step) -> None:
        workers = self._resources.workers
        run_command = partial(_run_command, self._resources.engine, self.directory)
        try:
            with workers.progress.track_task(step.title, len(step.commands)) as advance:
                start_time = time.perf_counter()
                for phase in step.phases:
                    workers.map(run_command, phase, threads=True)
                    advance(len(phase))
                self.step_seconds[step.name] = time.perf_counter() - start_time
        finally:
            _check_free_space(self.directory / step.name)
        for path in step.temporary_files:
            (self.directory / path).unlink()


def _run_command(engine: SelectedEngine, directory: Path, command: Command) -> None:
    engine.run(command.argv, directory, directory / command.log)


def _check_free_space(directory: Path) -> None:
    """HTK ignores write errors, so test a write while its files still occupy the disk."""
    write_atomic(directory / ".part-probe", bytes(8192))
    (directory / ".part-probe").unlink()
