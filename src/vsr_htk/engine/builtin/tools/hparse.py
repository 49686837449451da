"""HParse: compilation of a grammar into a word network."""

from collections.abc import Sequence

from vsr_htk.engine.builtin.job import Job
from vsr_htk.htk.network import write_network
from vsr_htk.htk.network_grammar import read_grammar


def run_tool(job: Job, arguments: Sequence[str]) -> None:
    grammar, network = job.parse_options(arguments, {}).get_positional_arguments(
        "a grammar", "a network to write"
    )
    write_network(job.cwd / network, read_grammar(job.cwd / grammar).network())
