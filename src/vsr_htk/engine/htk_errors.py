"""Descriptions of HTK's error numbers."""

import re
import signal

HTK_ERROR_CAUSES = {
    2021: "there are too few training frames to take a variance from",
    2662: "a triphone has no tree, because its centre phoneme was not among the tied models",
    2697: "a mixture component is too light to split",
    3130: "the grammar is not valid HParse notation",
    3231: "the models and the parameter files differ in vector size or kind",
    3331: "a label is missing from the list given to HResults",
    5010: "a file that it needs cannot be opened",
    5105: "it ran out of memory; a 32-bit HTK can use only about 3 GB",
    6310: "a parameter file cannot be opened",
    6313: "a parameter file is damaged or empty",
    6510: "an utterance has no entry in the label file",
    6550: "a label file is malformed",
    7031: "a model's transition probabilities do not add up to 1",
    7035: "a model in the list is not defined in the model file",
    7050: "a model file is damaged or incomplete, as after a full disk, or holds a value that is "
    "not a number",
    7321: "a label has no model",
    7332: "the tee model `sp` is first, last or twice in a row in a transcript",
    8050: "the dictionary is malformed",
    8220: "a word of the grammar is not in the dictionary",
    8231: "the search needs a triphone that is not in the model list",
    8232: "a loop of the grammar can be passed without reading a frame",
    8522: "HTK 3.4.1 cannot give model times across a skipped `sp`",
}
_ERROR_PATTERN = re.compile(r"ERROR \[\+?(\d+)\]\s*(.*)")


def describe_failure(error_output: str, exit_status: int) -> str:
    """Return the reason for a tool's failure. A negative `exit_status` is a signal number.

    The first error in `error_output` is the cause; later ones only propagate it.
    """
    if first_error := _ERROR_PATTERN.search(error_output):
        htk_message = f"HTK error +{first_error[1]}: {first_error[2].strip()}"
        cause = HTK_ERROR_CAUSES.get(int(first_error[1]))
        return f"{cause} ({htk_message})" if cause else htk_message
    if exit_status < 0:
        return f"it was terminated by signal {-exit_status} ({signal.strsignal(-exit_status)})"
    return error_output.strip() or f"it exited with status {exit_status} and no message"
