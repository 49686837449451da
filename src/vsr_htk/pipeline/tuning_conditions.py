"""The noise conditions in which dev is decoded again, for the model file's weights by SNR."""

from collections.abc import Mapping

from vsr_htk.config.schema import Recipe
from vsr_htk.features.noise_settings import Snr
from vsr_htk.plan.decode_settings import DecodeSettings, Task
from vsr_htk.plan.decoding import FinalSystem


def list_tuning_conditions(recipe: Recipe) -> dict[str, Snr]:
    """Return each SNR but the run's own, by a name for its steps, such as `minus2_5db`."""
    snrs = recipe.noise.tuning_snrs if recipe.tunes_stream_weights else ()
    names = (snr if isinstance(snr, str) else f"{snr:g}db" for snr in snrs)
    return {
        name.replace("-", "minus").replace(".", "_"): snr
        for name, snr in zip(names, snrs, strict=True)
        if snr != recipe.noise.snr
    }


def fix_search_parameters(
    decode: DecodeSettings, systems: Mapping[Task, FinalSystem]
) -> DecodeSettings:
    """Return `decode` with only the chosen penalties and scales, which the model file holds."""
    searches = {
        str(task): decode.get_search(task).model_copy(
            update={"penalty": (system.parameters.penalty,), "scale": (system.parameters.scale,)}
        )
        for task, system in systems.items()
    }
    return decode.model_copy(update=searches)
