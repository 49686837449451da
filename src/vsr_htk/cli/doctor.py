"""`vsr-htk doctor`."""

from vsr_htk.cli import options


def doctor(engine: options.EngineOption = options.EngineName.auto) -> None:
    """Find HTK, and run a smoke test of the engine."""
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.engine.protocol import TOOLS
    from vsr_htk.engine.selection import SelectedEngine
    from vsr_htk.engine.subprocess_engine import HTK_INSTALLATION_HINT, find_programs
    from vsr_htk.pipeline.doctor import run_smoke_test

    programs = find_programs()
    for tool in TOOLS:
        stdout_console.print(f"{tool:9}{programs.get(tool, 'not found')}")
    selected_engine = SelectedEngine(engine.value)
    if len(programs) < len(TOOLS):
        stdout_console.print(HTK_INSTALLATION_HINT)
    stdout_console.print(f"Engine: {selected_engine.describe()}")
    counts = run_smoke_test(selected_engine)
    for name, version in selected_engine.get_versions().items():
        stdout_console.print(f"Version: {name} {version}")
    stdout_console.print(
        f"It works: a tiny triphone system recognised {counts.H} of {counts.N} words."
    )
