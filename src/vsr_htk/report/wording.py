"""The text of the verdict and of the headline scores."""

from vsr_htk.analysis.criteria import Criterion
from vsr_htk.analysis.findings import Findings
from vsr_htk.analysis.outcome import Analysis, Unit
from vsr_htk.analysis.recogniser_chance import RecogniserTest
from vsr_htk.analysis.verdict import MIN_SUBSTITUTIONS
from vsr_htk.report.page import PValue, Tile, VerdictCheck, VerdictStatement
from vsr_htk.report.table_formats import UNDEFINED, format_cell

SYNTHETIC_DATA_WARNING = (
    "This data is synthetic: drawn mouths with planted visemes. It says nothing about speech."
)
WORD_UNITS = ("words", "labels")
_HEADLINES = {
    "yes": "Yes: this data shows visemes.",
    "partly": "Partly: confusions cluster, but not enough to be visemes.",
    "no": "No: this data shows no visemes.",
    "too_few_substitutions": "Undecided: there are too few substitutions to tell.",
    "recogniser_at_chance": "Undecided: the recogniser does not beat chance.",
}


def format_unit_name(unit: Unit) -> str:
    """Return the capitalised singular of `unit`, such as "Phoneme"."""
    return unit.removesuffix("s").capitalize()


def format_percentage(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.1f}%"


def list_warnings(analysis: Analysis) -> list[str]:
    return [SYNTHETIC_DATA_WARNING] * analysis.synthetic + list(analysis.notes)


def build_score_tiles(analysis: Analysis) -> list[Tile]:
    score_tiles = []
    for unit, scores in analysis.scores.items():
        for name, value, interval, chance in (
            ("correctness", scores.correct, scores.correct_interval, scores.chance_correct),
            ("accuracy", scores.accuracy, scores.accuracy_interval, scores.chance_accuracy),
        ):
            details = [f"95% interval {format_cell(interval)}"] if interval else []
            details += [] if chance is None else [f"by chance {chance:.1f}"]
            detail = "\n".join(details) or f"of {scores.counts.N} reference {unit}"
            score_tiles.append(
                Tile(f"{format_unit_name(unit)} {name}", format_percentage(value), detail)
            )
        if unit in WORD_UNITS and scores.wer is not None:
            detail = f"{scores.counts.error_count} errors in {scores.counts.N} {unit}"
            score_tiles.append(Tile("Word error rate", format_percentage(scores.wer), detail))
        if unit in WORD_UNITS and scores.sentence_accuracy is not None:
            accuracy = format_percentage(scores.sentence_accuracy)
            detail = f"of {scores.utterances} utterances" if scores.utterances else ""
            score_tiles.append(Tile("Sentence accuracy", accuracy, detail))
    return score_tiles


def build_verdict_statement(analysis: Analysis) -> VerdictStatement | None:
    """Return the verdict as text, or None if the analysis has no findings."""
    findings = analysis.findings
    if findings is None:
        return None
    if analysis.unit == "visemes":
        return VerdictStatement(
            "neutral",
            "Not testable here: the models are already visemes.",
            "Whether visemes exist shows in the confusions of phoneme models. The rest of this "
            "analysis asks whether these classes cluster further.",
        )
    answer = findings.verdict.answer
    text = " ".join([_describe_verdict(findings), *_describe_planted_agreement(findings)])
    headline = _HEADLINES[findings.verdict.reason or answer]
    return VerdictStatement(
        answer, headline, text, [] if answer == "undecided" else _build_checks(findings)
    )


def _describe_verdict(findings: Findings) -> str:
    verdict, substitution_count = findings.verdict, findings.confusion.counts.S
    if verdict.recogniser is None:
        return (
            f"A verdict needs at least {MIN_SUBSTITUTIONS} substitutions, and there are "
            f"{substitution_count}."
        )
    closest_map = findings.maps[verdict.map]
    counts_text = (
        f"{closest_map.intra} of the {substitution_count} substitutions fall inside its "
        f"{closest_map.visemes} classes, where shuffling them gives "
        f"{closest_map.shuffled.mean:.0f} ± {closest_map.shuffled.sd:.0f}."
    )
    if verdict.answer == "yes":
        return (
            f"The map “{closest_map.name}” beats chance and meets all three criteria: {counts_text}"
        )
    closest_text = f"The map “{closest_map.name}” comes closest: {counts_text}"
    if verdict.reason == "recogniser_at_chance":
        return (
            f"{_describe_recogniser_test(verdict.recogniser)} Its confusions are therefore no "
            f"evidence for or against visemes. {closest_text}"
        )
    if verdict.answer == "partly":
        return f"Some groupings beat chance, but none also meets all three criteria. {closest_text}"
    return (
        f"No grouping beats chance, given how many were tried. {closest_text} This does not "
        "prove that there are none: a weak recogniser or a small test set can hide them. "
        f"{_describe_recogniser_test(verdict.recogniser)}"
    )


def _describe_recogniser_test(test: RecogniserTest) -> str:
    baseline = "other utterances' hypotheses" if test.method == "permutation" else "random labels"
    return (
        f"The recogniser has {test.correct:.1f}% correct, where {baseline} of about the same "
        f"length have {test.chance_correct:.1f}% (standard error of the difference "
        f"{test.standard_error:.1f}, p = {format_cell(PValue(test.p))})."
    )


def _describe_planted_agreement(findings: Findings) -> list[str]:
    planted = findings.maps.get("planted")
    if planted is None:
        return []
    if planted.agreement == 1:
        return ["Clustering the confusions finds exactly the planted classes."]
    return [
        "The classes found by clustering agree with the planted ones to an adjusted Rand index of "
        f"{planted.agreement:.2f} (1 is identical)."
    ]


def _build_checks(findings: Findings) -> list[VerdictCheck]:
    verdict = findings.verdict
    closest_map, thresholds = findings.maps[verdict.map], verdict.thresholds
    c1, c2, c3 = closest_map.criteria.c1, closest_map.criteria.c2, closest_map.criteria.c3
    pair_requirement = f"{thresholds.pairs:g}% of the pairs inside classes with"
    return [
        VerdictCheck(
            "Above chance",
            closest_map.name in verdict.above_chance,
            f"p = {format_cell(PValue(closest_map.family_p or 1))}",
            f"p at most {thresholds.level:g}, allowing for every map tried",
        ),
        VerdictCheck(
            "C1: errors stay inside classes",
            c1.met,
            f"{closest_map.intra} inside, {closest_map.inter} across; "
            + _format_pass_count(c1, "classes"),
            f"more inside than across; each class keeping {thresholds.within:g}% of its inputs",
        ),
        VerdictCheck(
            "C2: members are confounded",
            c2.met,
            _format_pass_count(c2, "pairs"),
            f"{pair_requirement} confoundedness of {thresholds.confoundedness:g} or more",
        ),
        VerdictCheck(
            "C3: confusions go both ways",
            c3.met,
            _format_pass_count(c3, "pairs"),
            f"{pair_requirement} balanced directionality under {thresholds.directionality:g}",
        ),
    ]


def _format_pass_count(criterion: Criterion, item_name: str) -> str:
    if not criterion.judged:
        return f"no {item_name} frequent enough in the references"
    chance = format_cell(criterion.passing_by_chance)
    return f"{criterion.passing} of {criterion.judged} {item_name} (chance {chance})"
