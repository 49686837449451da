"""The tables of the thesis's chapters 6 and 7, with chance levels."""

from collections.abc import Sequence

from vsr_htk.analysis import pairs as pair_selection
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.criteria import Criteria
from vsr_htk.analysis.findings import Findings
from vsr_htk.analysis.grouping import ClassErrors
from vsr_htk.analysis.map_results import MapResult
from vsr_htk.analysis.pairs import ConfusedPair
from vsr_htk.report.page import Cell, PValue, Table
from vsr_htk.report.run_tables import make_optional_cell

_Row = dict[str, Cell]


def _make_p_value_cell(value: float | None) -> Cell:
    return "" if value is None else PValue(value)


def _format_met_criteria(criteria: Criteria) -> str:
    return (
        " ".join(name.upper() for name, criterion in vars(criteria).items() if criterion.met)
        or "none"
    )


def build_map_table(findings: Findings) -> Table:
    rows: list[_Row] = [
        {
            "Map": result.name,
            "Classes": result.visemes,
            "Intra": result.intra,
            "Inter": result.inter,
            "Shuffled": result.shuffled.mean,
            "p": _make_p_value_cell(result.shuffled.p),
            "Family p": _make_p_value_cell(result.family_p),
            "Random maps": result.random_maps.mean,
            "Random maps p": _make_p_value_cell(result.random_maps.p),
            "Correctness": result.correctness,
            "Correctness 95%": make_optional_cell(result.correctness_interval),
            "Chance correctness": result.correctness_by_chance,
            "Meets": _format_met_criteria(result.criteria),
            "Caveat": result.caveat,
        }
        for result in findings.maps.values()
    ]
    caption = (
        "After the thesis's Table 6.17. Intra and inter count substitutions inside and across "
        "classes. Shuffled is intra when substitutions are dealt out again with row and column "
        "totals fixed; for clustered and best, the search is run again on the shuffles. Random "
        "maps is intra under maps of the same class sizes. Family p allows for every map tried."
    )
    return Table.from_records("maps", "Every map beside chance", caption, rows)


def build_map_source_table(findings: Findings) -> Table:
    rows: list[_Row] = [
        {
            "Map": result.name,
            "Source": f"{result.source}. {result.note}".strip(". "),
            "Classes": " | ".join(" ".join(group.members) for group in result.classes),
            "Agreement with clustered (%)": 100 * result.agreement,
        }
        for result in findings.maps.values()
    ]
    caption = "Agreement is the adjusted Rand index: 100 for the same classes, near 0 by chance."
    return Table.from_records(
        "map_classes", "The classes and source of every map", caption, rows, True
    )


def _build_class_row(group: ClassErrors) -> _Row:
    return {
        "Class": group.name,
        "Members": " ".join(group.members),
        "Outputs": group.entries,
        "Correct": group.correct,
        "Intra": group.intra,
        "Inter FP": group.inter_fp,
        "Inter FN": group.inter_fn,
        "Deleted": group.deletions,
        "Inserted": group.insertions,
        "Intra noise": group.intra_noise,
        "Inter FP noise": group.inter_fp_noise,
        "Inputs kept": group.within,
    }


def build_class_error_table(
    result: MapResult, name: str, caption_prefix: str, folded: bool = True
) -> Table:
    caption = (
        f"{caption_prefix} Inter FP counts substitutions into a class and inter FN those out of "
        "it. Inputs kept is the percentage of references that are recognised inside the class."
    )
    rows = [_build_class_row(group) for group in result.classes]
    return Table.from_records(
        name, f"Errors in each class of “{result.name}”", caption, rows, folded
    )


def build_cut_table(findings: Findings) -> Table:
    rows: list[_Row] = [
        {
            "Size": cut.size,
            "Intra": cut.intra,
            "Shuffled": cut.shuffled.mean,
            "Family p": _make_p_value_cell(cut.family_p),
            "Meets": _format_met_criteria(cut.criteria),
            "Classes of two or more": " | ".join(
                " ".join(members) for members in cut.classes.values() if len(members) > 1
            ),
        }
        for cut in findings.cuts
    ]
    return Table.from_records("clusters", "The clustered map at every size", "", rows, True)


def build_trustworthiness_table(findings: Findings) -> Table:
    rows: list[_Row] = []
    for entry in findings.trust:
        row: _Row = {
            "Output": entry.label,
            "Times": entry.outputs,
            "Trustworthiness": entry.trustworthiness,
            "95% interval": make_optional_cell(entry.interval),
            "Chance": entry.chance,
        }
        for rank, (cause, percentage) in enumerate(entry.causes[:3], start=1):
            row |= {f"Cause {rank}": cause or "(inserted)", f"Share {rank}": percentage}
        rows.append(row)
    caption = "After Table 7.1. Chance is the trustworthiness of an output that ignores the video."
    return Table.from_records(
        "trustworthiness", "The likeliest causes of each output", caption, rows, True
    )


def build_trust_summary_table(findings: Findings) -> Table:
    rows = [(name.replace("_", " "), value) for name, value in findings.trust_summary.items()]
    caption = "After section 7.1: percentages of each label's outputs."
    return Table("trust_summary", "Medians and extremes", caption, ("Measure", "Value"), rows, True)


def build_pair_count_table(findings: Findings) -> Table:
    groups = {"all pairs": findings.pair_counts}
    groups |= {f"inside {name}": result.pairs for name, result in findings.maps.items()}
    rows: list[_Row] = [
        {
            "Among": name,
            "Pairs": counts.pairs,
            "Confused": counts.confused,
            "Confused by chance": counts.confused_chance.mean,
            "One-way": counts.one_way,
            "One-way by chance": counts.one_way_chance.mean,
            "Chance sd": counts.one_way_chance.sd,
        }
        for name, counts in groups.items()
    ]
    return Table.from_records(
        "pair_counts", "Confused and one-way pairs", "After section 7.3.", rows, True
    )


def build_pair_tables(findings: Findings) -> list[Table]:
    all_pairs = findings.pairs
    selections = {
        "candidate_pairs": (
            "Candidate pairs",
            "After Table 7.7: confoundedness over 10 and directionality under 50.",
            pair_selection.select_candidate_pairs(all_pairs),
        ),
        "ranked_candidate_pairs": (
            "Candidate pairs by rank",
            "After Table 7.8: in the top 15% by confoundedness and bottom 15% by directionality.",
            pair_selection.select_ranked_candidate_pairs(all_pairs),
        ),
        "most_confounded": (
            "The most confounded 10%",
            "After Table 7.3.",
            pair_selection.select_most_confounded(all_pairs),
        ),
        "least_directional": (
            "The least directional 15%",
            "After Tables 7.5 and 7.6.",
            pair_selection.select_least_directional(all_pairs),
        ),
        "pairs": ("Every confused pair", "After Tables 7.2 and 7.4.", all_pairs),
    }
    legend = (
        " Positive directionality means that A turns into B more readily; balanced directionality "
        "corrects for their reference counts. Chance is the confoundedness after shuffling. "
        "Studies counts the maps from the literature that join the two."
    )
    return [
        Table.from_records(
            name,
            title,
            caption + legend,
            _build_pair_rows(findings, pairs),
            name != "candidate_pairs",
        )
        for name, (title, caption, pairs) in selections.items()
    ]


def _build_pair_rows(findings: Findings, pairs: Sequence[ConfusedPair]) -> list[_Row]:
    focus = findings.maps[findings.focus]
    # The distinct partitions of the maps that either paper cites from an earlier study.
    studies = {
        frozenset(frozenset(group.members) for group in result.classes)
        for result in findings.maps.values()
        if ", via " in result.source
    }
    groups = [group for partition in studies for group in partition if len(group) > 1]
    return [
        {
            "A": pair.a,
            "B": pair.b,
            "Classes": f"{focus.get_class_name(pair.a)}, {focus.get_class_name(pair.b)}",
            "A as B": pair.a_as_b,
            "B as A": pair.b_as_a,
            "Confoundedness": pair.confoundedness,
            "Conf. 95%": make_optional_cell(pair.confoundedness_interval),
            "Chance": chance.mean if (chance := pair.confoundedness_chance) else None,
            "Directionality": pair.directionality,
            "Dir. 95%": make_optional_cell(pair.directionality_interval),
            "Balanced": pair.balanced_directionality,
            "Studies": sum(pair.a in group and pair.b in group for group in groups)
            if studies
            else "",
        }
        for pair in pairs
    ]


def build_confusion_table(name: str, title: str, counts: Confusion) -> Table:
    """Build the matrix in the layout that `read_confusion_csv` accepts."""
    rows: list[Sequence[Cell]] = [
        [label, *row, deletion_count]
        for label, row, deletion_count in zip(
            counts.labels, counts.matrix.tolist(), counts.deletions.tolist(), strict=True
        )
    ]
    if counts.has_insertions:
        rows.append(["ins", *counts.insertions.tolist(), 0])
    caption = "Rows are references, and columns are hypotheses."
    return Table(name, title, caption, ["ref", *counts.labels, "del"], rows, True)
