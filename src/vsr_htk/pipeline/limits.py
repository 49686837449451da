"""The limits of the engines and of HTK's file formats, checked before the work that would fail."""

from collections.abc import Iterator
from contextlib import suppress

from vsr_htk.config.schema import Recipe
from vsr_htk.corpus.dataset import Dataset
from vsr_htk.engine.builtin import limits as builtin_limits
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.features.inputs.supplied import find_supplied_file, read_supplied_vectors
from vsr_htk.htk.parameters import MAX_DIMENSION
from vsr_htk.lang.contexts import count_reachable_models
from vsr_htk.plan.context import PlanContext
from vsr_htk.utils.errors import InputError

HTK_MAX_DIMENSION = 1250
HTK_MIN_RATE = 10  # vectors per second
# A cross-word loop of 73 units. HHEd's time is quadratic in the count: about 4 minutes here.
HTK_MAX_LOGICAL_MODEL_COUNT = 400_000
# HERest takes 40 to 85 bytes for each reachable pair of frame and state: 1.2 to 2.5 GB here.
HTK_MAX_TRELLIS_SIZE = 30_000_000
_USE_BUILTIN = "use --engine builtin"


def check_vector_limits(dimension: int | None, rate: float | None, engine: str) -> Iterator[str]:
    """Yield an error for each limit that vectors exceed. An unknown value is None."""
    if dimension and dimension > MAX_DIMENSION:
        yield (
            f"the features have {dimension:,} values per frame, but an HTK parameter file holds at "
            f"most {MAX_DIMENSION:,}, and HTK 3.4.1 reads at most {HTK_MAX_DIMENSION:,}"
        )
    elif dimension and engine == "htk" and dimension > HTK_MAX_DIMENSION:
        yield (
            f"the features have {dimension:,} values per frame, but HTK 3.4.1 reads at most "
            f"{HTK_MAX_DIMENSION:,}; use fewer, or {_USE_BUILTIN}"
        )
    if rate and engine == "htk" and round(rate, 6) < HTK_MIN_RATE:
        yield (
            f"the features have a rate of {rate:g} Hz, but HTK 3.4.1 reads at least {HTK_MIN_RATE} "
            f"Hz; raise `features.rate`, or {_USE_BUILTIN}"
        )


def predict_vectors(recipe: Recipe, dataset: Dataset) -> tuple[int | None, float | None]:
    """Return the dimension and rate before any learned transform, as far as they are known.

    Supplied vectors are judged by the first training file that can be read.
    """
    settings, supplied = recipe.features, None
    if spec := settings.input_spec.supplied:
        for utterance in dataset.get_usable("train"):
            with suppress(InputError):
                path = find_supplied_file(spec.root, utterance.id)
                supplied = read_supplied_vectors(path, spec.rate)
                break
    dimension = settings.mfcc.dimension * (settings.uses_audio and not settings.needs_alignments)
    rate = settings.fixed_rate
    for extractor in settings.extractors:
        size = extractor.dimension
        if supplied and extractor.input_spec.supplied:
            size = supplied.vectors.shape[1]
            rate = rate or (None if settings.needs_video else 1 / supplied.frame_period)
        if size is None:
            return None, rate
        dimension += size * len(extractor.settings.orders)
    return dimension, rate


def check_search_limits(recipe: Recipe, context: PlanContext, engine: str) -> Iterator[str]:
    """Yield an error for each search that would need too many models, or too large a network."""
    lang, contexts, decode = context.lang, recipe.hmm.contexts, recipe.decode
    is_htk = engine == "htk"
    max_count = HTK_MAX_LOGICAL_MODEL_COUNT if is_htk else builtin_limits.MAX_LOGICAL_MODEL_COUNT

    def describe_excess(search: str, count: int, remedy: str) -> str:
        fits_builtin = count <= builtin_limits.MAX_LOGICAL_MODEL_COUNT
        return (
            f"{search} needs {count:,} triphones, and the limit is {max_count:,}; set {remedy}"
            + (f", or {_USE_BUILTIN}" if fits_builtin else "")
        )

    if contexts != "none" and decode.phones.grammar != "none" and decode.phones.expand_contexts:
        count = len(lang.units) * (len(lang.units) + 1) ** 2
        if count > max_count:
            remedy = "`decode.phones.expand_contexts: false` or `hmm.contexts: none`"
            yield describe_excess(f"recognition of {len(lang.units)} phones", count, remedy)
    if decode.words.grammar == "none":
        return
    pronunciations = [
        each for word in lang.grammar_words or lang.lexicon for each in lang.lexicon[word]
    ]
    if (
        contexts != "none"
        and (count := count_reachable_models(pronunciations, contexts)) > max_count
    ):
        yield describe_excess("recognition of words", count, "`hmm.contexts: word-internal`")
    if lang.network and not is_htk:
        size = builtin_limits.estimate_network_size(
            len(lang.network.arcs),
            len(pronunciations),
            sum(map(len, pronunciations)),
            len(lang.units) if contexts == "cross-word" else 1,
        )
        if size > builtin_limits.MAX_NETWORK_SIZE:
            yield (
                f"decode.words.grammar expands to about {size:,} nodes and arcs, and the built-in "
                f"engine's limit is {builtin_limits.MAX_NETWORK_SIZE:,}; use a smaller model, or "
                "`hmm.contexts: word-internal`"
            )


def check_trellis_limit(
    state_counts: dict[str, int], features: FeatureSet, engine: str
) -> Iterator[str]:
    """`state_counts` has the states of each training utterance's transcript, by id."""
    # Every other state takes at least one frame, which bounds the frames that a state can reach.
    sizes = {
        id_: count * (features.frame_counts.get(id_, 0) - count + 1)
        for id_, count in state_counts.items()
    }
    long_ids = [id_ for id_ in sizes if sizes[id_] > HTK_MAX_TRELLIS_SIZE]
    if engine == "htk" and long_ids:
        id_, others = long_ids[0], f" and {len(long_ids) - 1} more" if long_ids[1:] else ""
        yield (
            f"{id_}{others}: too long for HERest: {features.frame_counts[id_]:,} frames and "
            f"{state_counts[id_]:,} states need {sizes[id_]:,} trellis cells, and the limit is "
            f"{HTK_MAX_TRELLIS_SIZE:,}; cut it with the manifest's `start` and `end` columns, or "
            f"{_USE_BUILTIN}"
        )
