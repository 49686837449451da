"""HVite: forced alignment, and decoding over a word network."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from vsr_htk.engine.builtin.batches import ScriptEntry, read_batches
from vsr_htk.engine.builtin.decoding.compilation import expand_network
from vsr_htk.engine.builtin.decoding.lexicon import Lexicon
from vsr_htk.engine.builtin.job import Job, Options
from vsr_htk.engine.builtin.packed import PackedModels, load_packed_models
from vsr_htk.engine.builtin.speakers import SpeakerTransforms
from vsr_htk.engine.recogniser import Decoder, Recogniser
from vsr_htk.htk.dictionary import Pronunciation, read_dictionary
from vsr_htk.htk.labels import Label, format_mlf
from vsr_htk.htk.model_list import NameMap
from vsr_htk.htk.models_reader import read_stream_weight_macros
from vsr_htk.htk.network import Network, read_network
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import write_atomic

_VALUE_FLAGS = ("-C", "-H", "-S", "-i", "-l", "-y", "-I", "-w", "-p", "-s", "-t", "-h", "-J")


def run_tool(job: Job, arguments: Sequence[str]) -> None:
    options = job.parse_options(
        arguments, {"-a": 0, "-m": 0, "-k": 0, **dict.fromkeys(_VALUE_FLAGS, 1)}
    )
    for flag in ("-w", "-p", "-s") if "-a" in options else ("-m", "-I"):
        if flag in options:
            raise job.build_unsupported_error(
                f"{flag} {'with' if '-a' in options else 'without'} -a"
            )
    if options.get_text("-l") != "*":
        raise job.build_unsupported_error("-l with a directory other than *")
    output_file = options.get_text("-i")
    penalty = options.get_number("-p", 0)
    scale = options.get_number("-s", 1)
    beam = options.get_number("-t", 0, minimum=0)
    switches = {name: value == "T" for name, value in job.read_config(options).items()}
    models, stream_weights = _load_models(job, options)
    get_decoder = _prepare_decoding(job, options, models, switches)
    speakers = SpeakerTransforms(job, options, models) if "-k" in options else None
    results: dict[str, list[Label]] = {}
    for batch in read_batches(job, options.get_text("-S"), models.source.dimension):
        segments = np.split(batch.vectors, batch.starts[1:-1])
        for entry, vectors, htk_frame_period in zip(
            batch.entries, segments, batch.htk_frame_periods, strict=True
        ):
            job.log_line(f"{'Aligning ' if '-a' in options else ''}File: {entry.name}")
            frame_period = htk_frame_period / HTK_TIME_UNITS_PER_SECOND
            transform = speakers.load_transform(entry.name) if speakers else None
            labels = get_decoder(entry).decode(
                transform.transform_vectors(vectors) if transform else vectors,
                frame_period,
                penalty=penalty,
                scale=scale,
                beam=beam,
                stream_weights=stream_weights,
            )
            if labels and transform:
                rate = transform.compute_log_determinant() / htk_frame_period
                labels = [_add_score_rate(label, rate) for label in labels]
            if labels is None:
                job.log_line("No tokens survived to final node of network")
            elif results.setdefault(entry.stem, labels) is not labels:
                raise VsrError(f"the script names {entry.stem} twice")
    write_atomic(job.cwd / output_file, format_mlf(results, options.get_text("-y", "rec")))


def _add_score_rate(label: Label, rate: float) -> Label:
    """Add `rate` to the label's score for each HTK time unit of its duration."""
    return label._replace(score=(label.score or 0) + rate * ((label.end or 0) - (label.start or 0)))


def _load_models(job: Job, options: Options) -> tuple[PackedModels, tuple[float, ...] | None]:
    """Return the models of the last -H, and the stream weights that an earlier -H gives them."""
    _, list_file = options.get_positional_arguments("a dictionary", "a model list")
    if len(files := options.occurrences.get("-H", [])) != 2:
        return load_packed_models(job, options.get_text("-H"), list_file), None
    (weights_file,), (model_file,) = files
    if len(macros := read_stream_weight_macros(job.cwd / weights_file)) == 1:
        ((name, weights),) = macros.items()
        models = load_packed_models(job, model_file, list_file, (name, len(weights)))
        if not models.stream_weights.any():
            return models, weights
    raise job.build_unsupported_error(
        "two -H, unless the first has only the ~w macro of all states"
    )


def _prepare_decoding(
    job: Job, options: Options, models: PackedModels, switches: Mapping[str, bool]
) -> Callable[[ScriptEntry], Decoder]:
    """Return a function that returns an utterance's decoder."""
    dictionary, list_file = options.positional_arguments
    (model_file,) = options.occurrences["-H"][-1]
    job.log_line(f"Read {len(models.names)} physical / {len(models.indices)} logical HMMs")
    files_key = (job.get_cache_key(dictionary, list_file), *switches.items())

    def build_recogniser() -> Recogniser:
        def build_lexicon() -> Lexicon:
            return _choose_lexicon(
                job.read_cached(dictionary, read_dictionary), models.indices, switches
            )

        # Model indices depend only on the list, so all model sets with that list share a lexicon.
        byte_count = 16 * job.get_file_size(dictionary) + job.get_file_size(list_file) // 4
        return Recogniser(
            models, job.caches.texts.get_or_compute(files_key, build_lexicon, byte_count)
        )

    if "-a" in options:
        aligner, transcripts = build_recogniser(), job.load_transcripts(options.get_text("-I"))

        def build_alignment_decoder(entry: ScriptEntry) -> Decoder:
            if not (words := transcripts.get(entry.stem)):
                raise VsrError(f"{entry.name} has no labels")
            return aligner.decoder(Network.from_word_sequence(words), model_labels="-m" in options)

        return build_alignment_decoder

    network = options.get_text("-w")
    decoder = job.caches.decoders.get_or_compute(
        (files_key, job.get_cache_key(model_file, network)),
        lambda: Decoder(
            build_recogniser(),
            job.read_cached(network, read_network),
            likelihood_cache=job.caches.likelihoods,
        ),
        job.get_file_size(model_file)
        + job.get_file_size(list_file) // 4
        + 64 * job.get_file_size(network),
    )
    return lambda _: decoder


def _choose_lexicon(
    dictionary: list[Pronunciation], model_indices: NameMap[int], switches: Mapping[str, bool]
) -> Lexicon:
    """Use the simplest context expansion that the models allow, unless `switches` force one."""
    forced, cross_word = switches.get("FORCECXTEXP"), switches.get("ALLOWXWRDEXP")
    phones = {phone for entry in dictionary for phone in entry.models}
    has_all_monophones = all(phone in model_indices for phone in phones)
    if not switches.get("ALLOWCXTEXP", True) or (has_all_monophones and not forced):
        return Lexicon(dictionary, model_indices, "none")
    if forced:
        return Lexicon(dictionary, model_indices, "cross-word" if cross_word else "word-internal")
    internal = Lexicon(dictionary, model_indices, "word-internal", monophone_fallback=True)
    try:
        expand_network(Network.from_word_sequence({entry.word for entry in dictionary}), internal)
    except VsrError:
        if cross_word:
            return Lexicon(dictionary, model_indices, "cross-word", monophone_fallback=True)
    return internal
