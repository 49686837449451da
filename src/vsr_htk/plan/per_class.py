"""The step that gives each unit the mixture count that is best for it on dev."""

from vsr_htk.htk.models import read_models
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.rendering import format_lines, format_model_text
from vsr_htk.plan.steps import ModelPaths, Plan, Step
from vsr_htk.plan.training import TrainedModels
from vsr_htk.plan.tuning import DevScores, choose_mixtures_per_class


def plan_per_class_models(
    context: PlanContext, trained: TrainedModels, scores: DevScores
) -> Plan[ModelPaths]:
    name = f"86_per_class{context.step_suffix}"
    units = context.get_trained_units()
    chosen = choose_mixtures_per_class(scores, units) if context.data else {}

    def format_combined_models(data: PlanData) -> str:
        models = read_models(data.work_directory / trained.final.definitions)
        for count in sorted(set(chosen.values())):
            path = trained.by_mixture_count[count].definitions
            source = read_models(data.work_directory / path)
            for unit in (unit for unit in chosen if chosen[unit] == count):
                models = models.copy_model_from(source, unit)
        return format_model_text(models)

    definitions = context.build_data_file(
        f"{name}/hmmdefs",
        "each class's model at its best mixture count",
        format_combined_models,
    )
    counts = context.build_data_file(
        f"{name}/mixtures.txt",
        "the mixture count chosen for each class",
        lambda _: format_lines(f"{unit} {count}" for unit, count in chosen.items()),
    )
    yield Step(name, "Give each class its best mixture count", (definitions, counts))
    return trained.final._replace(definitions=definitions.path)
