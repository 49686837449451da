"""Convert an analysis to the content of analysis.json. An undefined value is null."""

from collections.abc import Callable
from dataclasses import asdict

from vsr_htk.analysis import pairs
from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.findings import Findings
from vsr_htk.analysis.outcome import Analysis, Unit
from vsr_htk.storage.formats import FORMAT_VERSION, JsonObject

_PAIR_SELECTORS: dict[str, Callable[..., list[pairs.ConfusedPair]]] = {
    "most_confounded": pairs.select_most_confounded,
    "least_directional": pairs.select_least_directional,
    "candidate_pairs": pairs.select_candidate_pairs,
    "ranked_candidate_pairs": pairs.select_ranked_candidate_pairs,
}


def serialise_analysis(analysis: Analysis) -> JsonObject:
    findings = analysis.findings
    return {
        "resubstitution": analysis.resubstitution,
        "against_resubstitution": analysis.against_resubstitution,
        "format": FORMAT_VERSION,
        "title": analysis.title,
        "source": analysis.source,
        "unit": analysis.unit,
        "synthetic": analysis.synthetic,
        "notes": list(analysis.notes),
        "published": [
            {"name": result.name, "citation": result.citation} | _serialise_scores(result.scores)
            for result in analysis.published
        ],
        "scores": _serialise_units(analysis.scores),
        "speakers": {name: _serialise_units(scores) for name, scores in analysis.speakers.items()},
        "systems": list(analysis.system_names) if analysis.comparison else None,
        "comparison": {
            unit: [asdict(difference) for difference in differences]
            for unit, differences in analysis.comparison.items()
        },
        **(
            _serialise_findings(findings)
            if findings
            else {"verdict": None, "maps": {}, "pairs": []}
        ),
    }


def _serialise_units(scores_by_unit: dict[Unit, Scores]) -> JsonObject:
    return {unit: _serialise_scores(scores) for unit, scores in scores_by_unit.items()}


def _serialise_scores(scores: Scores) -> JsonObject:
    return {
        **scores.counts.to_dict(),
        "correct": scores.correct,
        "accuracy": scores.accuracy,
        "wer": scores.wer,
        "sentence_accuracy": scores.sentence_accuracy,
        "utterances": scores.utterances,
        "correct_interval": scores.correct_interval,
        "accuracy_interval": scores.accuracy_interval,
        "chance_correct": scores.chance_correct,
        "chance_accuracy": scores.chance_accuracy,
    }


def _serialise_findings(findings: Findings) -> JsonObject:
    confusion = findings.confusion
    return {
        "verdict": asdict(findings.verdict),
        "settings": {"shuffles": findings.settings.shuffles, "seed": findings.settings.seed},
        "focus": findings.focus,
        "maps": {name: asdict(result) for name, result in findings.maps.items()},
        "pairs": [asdict(pair) for pair in findings.pairs],
        "pair_counts": asdict(findings.pair_counts),
        **{
            key: [[pair.a, pair.b] for pair in select_pairs(findings.pairs)]
            for key, select_pairs in _PAIR_SELECTORS.items()
        },
        "trustworthiness": [asdict(entry) for entry in findings.trust],
        "trust_summary": findings.trust_summary,
        "clusters": [asdict(cut) for cut in findings.cuts],
        "confusion": {
            "labels": confusion.labels,
            "matrix": confusion.matrix.tolist(),
            "deletions": confusion.deletions.tolist(),
            "insertions": confusion.insertions.tolist() if confusion.has_insertions else None,
        },
    }
