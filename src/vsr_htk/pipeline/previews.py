"""The HTK steps of each stage as far as they are known without data, for `audit`."""

from dataclasses import replace
from pathlib import Path

from vsr_htk.config.schema import Recipe
from vsr_htk.corpus.read import load_corpus_language
from vsr_htk.features.mfcc import DIMENSION as AUDIO_DIMENSION
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.language import scan_language
from vsr_htk.lang.lexicon import PronunciationSource
from vsr_htk.lang.phones import PHONEMES, is_arpabet
from vsr_htk.pipeline.tuning_conditions import fix_search_parameters, list_tuning_conditions
from vsr_htk.plan.alignment import plan_alignment
from vsr_htk.plan.audio_alignment import build_audio_hmm_settings
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.decoding import DecodingPlanner
from vsr_htk.plan.htk_settings import HtkSettings
from vsr_htk.plan.htk_setup import load_htk_setup
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.steps import Plan
from vsr_htk.plan.symbols import SymbolTable
from vsr_htk.plan.training import TrainedModels, plan_training
from vsr_htk.utils.messages import raise_errors


def preview_audio_alignment(recipe: Recipe) -> Plan[None]:
    context = _build_context(recipe, build_audio_hmm_settings(recipe.timed_labels), AUDIO_DIMENSION)
    models = yield from plan_training(context, "aligned")
    subsets = ("train", "dev", "test") if recipe.split.dev else ("train", "test")
    yield from plan_alignment(context, models.final, subsets)


def preview_bootstrap(recipe: Recipe) -> Plan[None]:
    dimension = recipe.features.model_copy(update={"learn": "none"}).visual_dimension
    context = _build_context(recipe, recipe.build_bootstrap_hmm(), dimension)
    models = yield from plan_training(context, recipe.first_start)
    yield from plan_alignment(context, models.final, ("train",))


def preview_training(recipe: Recipe) -> Plan[TrainedModels]:
    context = _build_final_context(recipe)
    return context.setup.customise_plan(plan_training(context, recipe.final_start))


def preview_decoding(recipe: Recipe) -> Plan[object]:
    models = _get_plan_result(preview_training(recipe))
    return _plan_decoding(recipe, _build_final_context(recipe), models)


def preview_final_system(recipe: Recipe, context: PlanContext) -> Plan[None]:
    """Yield the steps of training and decoding, in the language of `context`."""
    training = plan_training(context, recipe.final_start)
    models = yield from context.setup.customise_plan(training)
    yield from _plan_decoding(recipe, context, models)


def _plan_decoding(recipe: Recipe, context: PlanContext, models: TrainedModels) -> Plan[None]:
    planner = DecodingPlanner(context, recipe.decode, models, bool(recipe.split.dev))
    systems = yield from context.setup.customise_plan(planner.plan_decoding())
    for name in list_tuning_conditions(recipe) if recipe.split.dev else ():
        decode = fix_search_parameters(recipe.decode, systems)
        planner = DecodingPlanner(replace(context, step_suffix=f"_{name}"), decode, models, True)
        yield from context.setup.customise_plan(planner.plan_decoding(include_test=False))


def _build_final_context(recipe: Recipe) -> PlanContext:
    context = _build_context(recipe, recipe.hmm, recipe.features.dimension, recipe.htk)
    return replace(context, stream_widths=recipe.features.stream_widths)


def _build_context(
    recipe: Recipe, hmm: HmmSettings, dimension: int | None, htk: HtkSettings | None = None
) -> PlanContext:
    """Without a grammar, the words are those of the user's dictionary, if there is one."""
    corpus, choice = load_corpus_language(recipe.corpus.kind), recipe.decode.words.grammar
    if isinstance(choice, Path) or (choice == "auto" and corpus.grammar):
        language = scan_language(
            recipe.lexicon, corpus.pronunciations, {}, choice, corpus.grammar, hmm.units == "words"
        )
        raise_errors(language.errors)
        symbols = SymbolTable(hmm, language.lexicon)
        lang = symbols.build_lang(language.grammar, language.unscored_words)
    else:
        lang = SymbolTable(hmm, _load_dictionary(recipe)).build_lang(None)
    return PlanContext(hmm, lang, dimension, setup=load_htk_setup(htk or HtkSettings(), hmm))


def _load_dictionary(recipe: Recipe) -> Lexicon | None:
    """Return the user's entries, with CMUdict's phonemes if other words can come from there."""
    if not (recipe.lexicon.dictionary and recipe.lexicon.dictionary.is_file()):
        return None
    source = PronunciationSource(recipe.lexicon, {})
    raise_errors(source.errors)
    lexicon = dict(source.look_up_words(source.list_words()))
    phones = {phone for variants in lexicon.values() for each in variants for phone in each}
    if recipe.lexicon.cmudict and recipe.hmm.units != "words" and is_arpabet(phones):
        lexicon = {phoneme: ((phoneme,),) for phoneme in PHONEMES} | lexicon
    return lexicon


def _get_plan_result[Result](plan: Plan[Result]) -> Result:
    while True:
        try:
            next(plan)
        except StopIteration as stop:
            return stop.value
