"""The built-in engine's limits. Importing this module does not load numba."""

MAX_NETWORK_SIZE = 30_000_000
"""The maximum number of model nodes plus arcs in an expanded network: about 2 GB at the peak."""
MAX_LOGICAL_MODEL_COUNT = 8_200_000
"""The maximum length of a model list: a cross-word loop of 200 units needs 8,080,200 triphones."""
_MAX_CONTEXT_CLASS_COUNT = 20  # Per end of a word; decision trees rarely distinguish more.


def estimate_network_size(
    word_arc_count: int, pronunciation_count: int, phone_count: int, context_count: int
) -> int:
    """Estimate the nodes plus arcs of a back-off bigram or a word loop, before the trees exist.

    `phone_count` is the total length of the pronunciations. `context_count` is the number of
    cross-word contexts, or 1 without them.
    """
    class_count = min(context_count, _MAX_CONTEXT_CLASS_COUNT)
    per_word = 2 * context_count + 8 * class_count
    return word_arc_count + 2 * phone_count + pronunciation_count * per_word
