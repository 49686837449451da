"""The HResults step, which checks the run's own counts."""

from collections.abc import Sequence

from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.results import MAX_MATRIX_LABELS
from vsr_htk.plan import commands
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.rendering import format_lines
from vsr_htk.plan.steps import NULL_LABEL, DecodingParameters, PlanFile, Step


def build_scoring_step(
    context: PlanContext,
    subset: str,
    parameters: DecodingParameters,
    label_files: Sequence[str],
    is_adapted: bool = False,
) -> Step:
    prefix = "98_score_adapted" if is_adapted else "95_score"
    name = f"{prefix}_{subset}_{parameters.task}{context.step_suffix}"
    decodings = context.outputs.get_decodings(is_adapted)

    def format_references(data: PlanData) -> str:
        references = data.get_references(subset, parameters.task)
        return format_mlf({key: tokens or [NULL_LABEL] for key, tokens in references.items()})

    def format_label_list(_: PlanData) -> str:
        pairs = decodings[subset, parameters].score.confusions
        return format_lines(sorted({label for pair in pairs for label in pair if label}))

    def format_missing(_: PlanData) -> str:
        hypotheses = decodings[subset, parameters].hypotheses
        return format_mlf({k: [NULL_LABEL] for k in hypotheses if not hypotheses[k]}, "rec")

    references = context.build_data_file(
        f"{name}/references.mlf", "the reference transcripts", format_references
    )
    labels = context.build_data_file(
        f"{name}/labels.list", "the labels of the references and hypotheses", format_label_list
    )
    missing = context.build_data_file(
        f"{name}/missing.mlf", "utterances with no hypothesis: all deletions", format_missing
    )
    hypotheses = list(label_files)
    if missing.text is None or ".rec" in missing.text:
        hypotheses.append(missing.path)
    print_matrix = len((labels.text or "").split()) <= MAX_MATRIX_LABELS
    phases = commands.build_hresults(name, references.path, labels.path, hypotheses, print_matrix)
    files: tuple[PlanFile, ...] = (references, labels, missing)
    title = f"Score {subset} {parameters.task}" + " after adaptation" * is_adapted
    return Step(
        name,
        title,
        files,
        phases,
        kind="score",
        subset=subset,
        parameters=parameters,
        is_adapted=is_adapted,
    )
