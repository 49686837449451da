"""A seeded synthetic recognition task, and an HTK run over it from flat start to scoring.

Run as a script, with HTK_BIN set, it regenerates the fixtures in tests/engine/htk_output.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.models import Model, ModelSet, State, Transitions, read_models, write_models
from vsr_htk.htk.network import Arc, Network, write_network
from vsr_htk.htk.parameters import write_parameters
from vsr_htk.lang.contexts import build_label_sequence

HTK_OUTPUT_DIRECTORY = Path(__file__).parents[1] / "engine" / "htk_output"


def create_random_state(rng, dimension, component_count=1):
    weights = rng.dirichlet(np.full(component_count, 3.0))
    means = rng.normal(size=dimension) + 0.4 * rng.normal(size=(component_count, dimension))
    variances = rng.uniform(0.5, 2, (component_count, dimension))
    return State(*(values.astype(np.float32) for values in (weights, means, variances)))


def create_random_transitions(rng, state_count, *, ergodic=False, tee=False):
    matrix = np.zeros((state_count + 2, state_count + 2))
    matrix[0, 1], matrix[0, -1] = 1, tee * rng.uniform(0.3, 1)
    for row in range(1, state_count + 1):
        matrix[row, 1:-1] = ergodic * rng.uniform(0.1, 0.4, state_count)
        matrix[row, row : row + 2] = rng.uniform(0.3, 1, 2)
    matrix[:-1] /= matrix[:-1].sum(axis=1, keepdims=True)
    return Transitions(matrix.astype(np.float32))


def create_random_models(rng, phones, dimension, max_component_count=1, max_state_count=3):
    """Return models of varying size, an ergodic `sil`, and a tee model `sp` tied to its centre."""

    def create_model(states, **shape):
        sizes = rng.integers(1, max_component_count + 1, states)
        parts = tuple(create_random_state(rng, dimension, size) for size in sizes)
        return Model(parts, create_random_transitions(rng, states, **shape))

    models = {phone: create_model(rng.integers(1, max_state_count + 1)) for phone in phones}
    sil = create_model(3, ergodic=True)
    centre_state = replace(sil.states[1], name="silst")
    models["sil"] = sil._replace(states=(sil.states[0], centre_state, sil.states[2]))
    models["sp"] = Model((centre_state,), create_random_transitions(rng, 1, tee=True))
    return ModelSet(dimension, models, np.full(dimension, 0.05, np.float32))


def sample_frames(rng, models, names, coarticulation=0.0):
    """Sample frames of shape (frame_count, dimension) from each state of `names` in turn.

    `coarticulation` scales an offset that depends on the neighbouring models.
    """
    frames = []
    for index, name in enumerate(names):
        neighbours = [models.models[names[(index + step) % len(names)]] for step in (-1, 1)]
        context_offset = coarticulation * (
            neighbours[0].states[-1].means[0] + neighbours[1].states[0].means[0]
        )
        for state in models.models[name].states:
            for _ in range(rng.integers(0, 2) if name == "sp" else rng.integers(2, 6)):
                component = rng.integers(len(state.weights))
                noise = rng.normal(size=models.dimension) * np.sqrt(state.variances[component])
                frames.append(state.means[component] + context_offset + noise)
    return np.array(frames, np.float32)


class SyntheticTask:
    """A random lexicon, transcripts and features. `run_htk` adds the outputs of HTK."""

    def __init__(
        self, directory, seed, *, phone_count=4, dimension=3, utterance_count=40, offset=0.0
    ):
        self.directory, self.commands = directory, []
        self.rng = rng = np.random.default_rng(seed)
        self.phones = [f"p{letter}" for letter in "abcdefghijklmnop"[:phone_count]]
        self.dimension = dimension
        self.lexicon = {
            f"w{number}": [
                self._sample_pronunciation(1 + number % 4) for _ in range(1 + number % 2)
            ]
            for number in range(2 * phone_count)
        }
        self.lexicon = self._remove_homophones(self.lexicon)
        self.words = {
            f"u{number}": rng.choice(list(self.lexicon), rng.integers(1, 5)).tolist()
            for number in range(utterance_count)
        }
        self.pronunciations = {
            name: [self.lexicon[word][rng.integers(len(self.lexicon[word]))] for word in words]
            for name, words in self.words.items()
        }
        self._write_data(offset)
        self._write_decoding_inputs()
        self._write_edit_scripts()

    def _sample_pronunciation(self, length):
        return tuple(self.rng.choice(self.phones, length).tolist())

    @staticmethod
    def _remove_homophones(lexicon):
        words_by_pronunciation = {
            units: word for word, choices in lexicon.items() for units in choices
        }
        kept = {}
        for units, word in words_by_pronunciation.items():
            kept.setdefault(word, []).append(units)
        return kept

    def _write_file(self, name, lines):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(
            lines if isinstance(lines, str) else "\n".join(lines) + "\n"
        )

    def _write_labels(self, name, contexts, short_pause=True):
        labels = {
            utterance: build_label_sequence(words, contexts, short_pause)
            for utterance, words in self.pronunciations.items()
        }
        self._write_file(f"{name}.mlf", format_mlf(labels))
        seen = {label for sequence in labels.values() for label in sequence}
        self._write_file(f"{name}.list", sorted(seen))
        return labels

    def _write_data(self, offset):
        labels = self._write_labels("mono", "none")
        for name, contexts in (("cross", "cross-word"), ("internal", "word-internal")):
            self._write_labels(name, contexts)
        self._write_labels("flat", "none", short_pause=False)
        source = create_random_models(self.rng, self.phones, self.dimension, 3, 4)
        while min(len(source.models[phone].states) for phone in self.phones) < 2:
            source = create_random_models(self.rng, self.phones, self.dimension, 3, 4)
        utterance_vectors = {
            name: sample_frames(self.rng, source, names, 0.4) for name, names in labels.items()
        }
        utterance_vectors["u1"] = utterance_vectors["u1"][:2]  # Too short for any path.
        ends = np.cumsum([len(vectors) for vectors in utterance_vectors.values()])
        write_parameters(
            self.directory / "all.fea", np.concatenate([*utterance_vectors.values()]) + offset, 0.02
        )
        script = [
            f"{name}.fea=all.fea[{end - len(vectors)},{end - 1}]"
            for (name, vectors), end in zip(utterance_vectors.items(), ends, strict=True)
        ]
        for name, lines in {"all": script, "even": script[::2], "odd": script[1::2]}.items():
            self._write_file(f"{name}.scp", lines)
        shifted_states = {
            s: replace(s, means=s.means + np.float32(offset)) for s in source.list_states()
        }
        # One component lies far from all the data, so that training makes it defunct.
        outlier_state = create_random_state(self.rng, self.dimension, 8)
        outlier_state.means[:] += offset
        outlier_state.means[1] += 30
        shifted_states[source.models["sil"].states[0]] = outlier_state
        write_models(self.directory / "random.mmf", source.replace_parts(shifted_states))
        states = tuple(create_random_state(self.rng, self.dimension) for _ in range(3))
        prototype = {"proto": Model(states, create_random_transitions(self.rng, 3))}
        write_models(self.directory / "proto", ModelSet(self.dimension, prototype))

    def _write_decoding_inputs(self):
        words = {name: ["START", *words, "END"] for name, words in self.words.items()}
        self._write_file("words.mlf", format_mlf(words))
        ends = ["START [] sil", "END [] sil"]
        entries = [(w, " ".join(p)) for w, choices in self.lexicon.items() for p in choices]
        self._write_file("words.dict", [*ends, *(f"{word} {units} sp" for word, units in entries)])
        self._write_file(
            "phones.dict", [*ends, *(f"{p.upper()} [{p}] {p} sp" for p in self.phones)]
        )
        choice = " | ".join(self.lexicon)
        self._write_file(
            "words.grammar", f"$w = {choice}; /* any */\n(START $w [$w] {{$w $w}} END)\n"
        )
        self._write_file("phones.grammar", f"(START <{' | '.join(self.phones).upper()}> END)\n")
        nodes = ("START", *(phone.upper() for phone in self.phones), None, "END")
        pairs = product(range(len(nodes) - 1), range(1, len(nodes)))
        arcs = [Arc(a, b, -3 * self.rng.random()) for a, b in pairs if nodes[a] or nodes[b]]
        write_network(self.directory / "bigram.slf", Network(nodes, tuple(arcs)))
        self._write_file("config", "TARGETKIND = USER\n")
        self._write_file("internal.config", "TARGETKIND = USER\nFORCECXTEXP = T\n")
        self._write_file("cross.config", "TARGETKIND = USER\nFORCECXTEXP = T\nALLOWXWRDEXP = T\n")

    def _write_edit_scripts(self):
        arcs = ["AT 2 4 0.2 {sil.transP}", "AT 4 2 0.2 {sil.transP}", "AT 1 3 0.3 {sp.transP}"]
        self._write_file("silence.hed", [*arcs, "TI silst {sil.state[3],sp.state[2]}"])
        self._write_file("split.hed", ["MU 3 {*.state[2-4].mix}"])
        self._write_file("resplit.hed", ["MU 5 {p*.state[2-3].mix}", "MU +1 {sil.state[2-4].mix}"])
        groups = {p: f"({p},*-{p}+*,{p}+*,*-{p})" for p in self.phones}
        context_phones = [*self.phones, "sil"]
        classes = [[p] for p in context_phones] + [
            self.rng.permutation(context_phones)[:2] for _ in context_phones
        ]
        questions = [
            f'QS "{side}_{number}" {{ {",".join(shape % p for p in members)} }}'
            for number, members in enumerate(classes)
            for side, shape in (("L", "%s-*"), ("R", "*+%s"))
        ]
        trees = [
            f'TB {2.5 * self.dimension} "{p}_s{n}_" {{{group}.state[{n}]}}'
            for n in (2, 3, 4)
            for p, group in groups.items()
        ]
        for name, sides in (("cross", context_phones), ("internal", [*self.phones, ""])):
            ties = [f"TI T_{p} {{{group}.transP}}" for p, group in groups.items()]
            self._write_file(f"{name}.clone.hed", [f"CL {name}.list", *ties])
            head, tail = f"RO 12 {name}2/stats", f"ST {name}3/trees"
            self._write_file(f"{name}.tree.hed", [head, "TR 0", *questions, "TR 1", *trees, tail])
            full = (f"{a}-{p}+{b}".strip("-+") for a, p, b in product(sides, self.phones, sides))
            self._write_file(f"{name}.full.list", ["sil", "sp", *full])
            unseen = [f"LT {name}3/trees", f"AU {name}.full.list", f"CO {name}5/tied.list"]
            self._write_file(f"{name}.unseen.hed", unseen)

    def run_htk(self, htk_bin):
        """Run every command on HTK, and return each one's argv and log file."""

        def run_command(step, line):
            argv, log = shlex.split(line), f"{step}/printed{len(self.commands)}.txt"
            (self.directory / step).mkdir(exist_ok=True)
            output = run_htk_program(htk_bin, argv, self.directory)
            if argv[0] in ("HERest", "HResults"):
                (self.directory / log).write_text(output)
            self.commands.append((argv, log))

        def reestimate_models(step, source, labels, options=""):
            data = f"-I {labels}.mlf -S all.scp {options} {labels}.list"
            run_command(step, f"HERest -T 1 -C config -H {source} -M {step} {data}")

        def edit_models(step, source, script, names):
            run_command(step, f"HHEd -H {source} -w {step}/hmmdefs {script} {names}.list")

        def decode_utterances(step, config, models, names, search):
            common = f"-C {config} -H {models} -S all.scp -l * -i {step}/out.mlf"
            run_command(step, f"HVite {common} {search} {names}.list")

        self._train_monophones(run_command, reestimate_models, edit_models)
        for grammar in ("words", "phones"):
            run_command("networks", f"HParse {grammar}.grammar networks/{grammar}.slf")
        searches = {
            "align": "-a -y lab -I words.mlf words.dict",
            "words": "-w networks/words.slf -p -5 -s 1 words.dict",
            "phones": "-w networks/phones.slf -p 2.5 -s 1 phones.dict",
            "bigram": "-w bigram.slf -p -1 -s 3 phones.dict",
        }
        for name, search in searches.items():
            decode_utterances(f"random_{name}", "config", "random.mmf", "mono", search)
        for kind in ("cross", "internal"):
            edit_models(f"{kind}1", "mono4/hmmdefs", f"{kind}.clone.hed", "mono")
            reestimate_models(f"{kind}2", f"{kind}1/hmmdefs", kind, f"-s {kind}2/stats")
            edit_models(f"{kind}3", f"{kind}2/hmmdefs", f"{kind}.tree.hed", kind)
            reestimate_models(f"{kind}4", f"{kind}3/hmmdefs", kind, "-m 1")
            edit_models(f"{kind}5", f"{kind}4/hmmdefs", f"{kind}.unseen.hed", kind)
            for name, search in searches.items():
                if kind == "cross" or name == "words":
                    models = (f"{kind}5/hmmdefs", f"{kind}5/tied")
                    decode_utterances(f"{kind}_{name}", f"{kind}.config", *models, search)
        run_command(
            "scores", "HResults -p -e ??? sil -e ??? sp -I mono.mlf mono.list cross_phones/out.mlf"
        )
        run_command(
            "scores", "HResults -e ??? START -e ??? END -I words.mlf mono.list cross_words/out.mlf"
        )
        self._run_stream_commands(run_command, reestimate_models, edit_models, decode_utterances)
        self._run_adaptation_commands(run_command)
        self._write_file(
            "commands.json",
            json.dumps([[shlex.join(a), log] for a, log in self.commands], indent=0) + "\n",
        )
        return self.commands

    def _run_stream_commands(self, run_command, reestimate_models, edit_models, decode_utterances):
        """HERest is correct with three streams only, so two are used just by the other tools."""
        third = self.dimension // 3
        widths = f"3 {self.dimension - third - 1} {third} 1"
        self._write_file("streams.hed", [f"SU 2 {self.dimension - third} {third}"])

        def replace_weights(name, source, replacement):
            text = (self.directory / source).read_text()
            self._write_file(name, re.sub(r"<SWEIGHTS> (.)[^<]*", replacement, text))

        def format_random_weights(match):
            weights = self.rng.uniform(0.5, 1.5, int(match[1])).round(2)
            return f"<SWEIGHTS> {match[1]} {' '.join(map(str, weights))}\n"

        self._write_file("proto.list", ["proto"])
        run_command("streams0", "HHEd -H proto -w streams0/proto streams.hed proto.list")
        run_command("streams1", "HCompV -C config -f 0.3 -m -S all.scp -M streams1 streams0/proto")
        splits = [
            "MU 2 {*.state[2-4].stream[2].mix}",
            "MU +1 {pa*.state[2].mix,sil.state[2].stream[1-2].mix}",
        ]
        self._write_file("stream_mixtures.hed", [f"SU {widths}", *splits])
        edit_models("streams2", "internal4/hmmdefs", "stream_mixtures.hed", "internal")
        replace_weights("streams2/weighted", "streams2/hmmdefs", format_random_weights)
        common = "HERest -T 1 -C config -H streams2/weighted -M streams3"
        for shard, script in enumerate(("even", "odd"), 1):
            run_command(
                "streams3", f"{common} -I internal.mlf -S {script}.scp -p {shard} internal.list"
            )
        accumulators = "streams3/HER1.acc streams3/HER2.acc"
        run_command(
            "streams3", f"{common} -m 1 -s streams3/stats -w 3 -p 0 internal.list {accumulators}"
        )
        unseen = ["LT internal3/trees", "AU internal.full.list", "CO streams4/tied.list"]
        self._write_file("streams.unseen.hed", unseen)
        edit_models("streams4", "streams3/weighted", "streams.unseen.hed", "internal")
        search = "-w networks/words.slf -p -5 words.dict"
        replace_weights("streams4/shared", "streams4/hmmdefs", '~w "weights"\n')
        for number, weights in enumerate(("0.7 0.3 0.3", "0 1 1")):
            header = f'~o <STREAMINFO> {widths} <VECSIZE> {self.dimension} <USER> ~w "weights"'
            self._write_file(f"weights{number}", [header, f"<SWEIGHTS> 3 {weights}"])
            models = (f"weights{number} -H streams4/shared", "streams4/tied")
            decode_utterances(f"streams_words{number}", "internal.config", *models, search)
        edit_models("streams5", "defunct2/random.mmf", "streams.hed", "mono")
        replace_weights("streams5/weighted", "streams5/hmmdefs", format_random_weights)
        decode_utterances("streams_words2", "config", "streams5/weighted", "mono", search)

    def _run_adaptation_commands(self, run_command):
        """Speaker `c` has too little data, and the second pass is block-diagonal."""
        entries = (self.directory / "all.scp").read_text().split()
        speakers = ["c", *"ab" * len(entries)][: len(entries)]
        lines = sorted(f"speaker_{s}/{entry}" for s, entry in zip(speakers, entries, strict=True))
        self._write_file("speakers.scp", lines)
        classes = ["<PARAMETERS> MIXBASE <NUMCLASSES> 1", "<CLASS> 1 {*.state[2-5].mix[1-8]}"]
        self._write_file("classes/global", ['~b "global" <MMFIDMASK> *', *classes])
        variables = ["TRANSKIND = CMLLR", "USEBIAS = T", "BASECLASS = global", "SPLITTHRESH = 300"]
        blocks = f'BLOCKSIZE = "IntVec 2 {self.dimension - 1} 1"'
        self._write_file("full.config", [f"HADAPT:{line}" for line in variables])
        self._write_file("blocks.config", [f"HADAPT:{line}" for line in (*variables, blocks)])
        common = "-T 1 -C config -H floored/random.mmf -S speakers.scp -h *_%/*"
        inputs = "-J classes"
        for step, config in (("cmllr1", "full.config"), ("cmllr2", "blocks.config")):
            options = f"-C {config} -u a {inputs} -K {step} xf -I mono.mlf mono.list"
            run_command(step, f"HERest {common} {options}")
            inputs = f"-a -J {step} xf -J classes"
            search = "-w networks/words.slf words.dict mono.list"
            run_command(step, f"HVite {common} -k {inputs[3:]} -l * -i {step}/out.mlf {search}")

    def _train_monophones(self, run_command, reestimate_models, edit_models):
        run_command("start", "HCompV -T 1 -C config -f 0.01 -m -S all.scp -M start proto")
        flat = read_models(self.directory / "start/proto").clone_model(
            "proto", [*self.phones, "sil"]
        )
        floor = read_models(self.directory / "start/vFloors")
        write_models(self.directory / "start/hmmdefs", flat.copy_variance_floor(floor))
        reestimate_models("mono1", "start/hmmdefs", "flat")
        reestimate_models("mono2", "mono1/hmmdefs", "flat")
        with_short_pause = read_models(self.directory / "mono2/hmmdefs").add_short_pause()
        write_models(self.directory / "mono2/with_sp", with_short_pause)
        edit_models("mono3", "mono2/with_sp", "silence.hed", "mono")
        reestimate_models("mono4", "mono3/hmmdefs", "mono")
        edit_models("mix1", "mono4/hmmdefs", "split.hed", "mono")
        common = "HERest -T 1 -C config -H mix1/hmmdefs -M mix2"
        for shard, script in enumerate(("even", "odd"), 1):
            run_command("mix2", f"{common} -I mono.mlf -S {script}.scp -p {shard} mono.list")
        run_command(
            "mix2", f"{common} -s mix2/stats -w 3 -p 0 mono.list mix2/HER1.acc mix2/HER2.acc"
        )
        edit_models("mix3", "mix2/hmmdefs", "resplit.hed", "mono")
        reestimate_models("floored", "random.mmf", "mono", "-w 10000")
        reestimate_models("defunct1", "random.mmf", "mono")
        reestimate_models("defunct2", "defunct1/random.mmf", "mono")
        edit_models("defunct3", "defunct2/random.mmf", "resplit.hed", "mono")


def run_htk_program(htk_bin, argv, directory):
    process = subprocess.run(
        argv, executable=htk_bin / argv[0], cwd=directory, capture_output=True, text=True
    )
    assert process.returncode == 0 and "ERROR" not in process.stderr, (argv, process.stderr)
    return process.stdout


def read_commands(directory):
    return [
        (shlex.split(line), log)
        for line, log in json.loads((directory / "commands.json").read_text())
    ]


if __name__ == "__main__":
    shutil.rmtree(HTK_OUTPUT_DIRECTORY, ignore_errors=True)
    HTK_OUTPUT_DIRECTORY.mkdir()
    SyntheticTask(HTK_OUTPUT_DIRECTORY, seed=1, phone_count=3, utterance_count=24).run_htk(
        Path(os.environ["HTK_BIN"])
    )
