"""The content of an analysis's page, in reading order."""

import os
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.findings import Findings
from vsr_htk.analysis.outcome import Analysis, RunRecord
from vsr_htk.report import notices, run_charts, run_tables, viseme_charts, viseme_tables, wording
from vsr_htk.report.page import (
    Block,
    Gallery,
    Link,
    Listing,
    Page,
    Section,
    Table,
    Tile,
    mark_resubstitution,
)
from vsr_htk.report.published_table import compare_run_with_published
from vsr_htk.report.transcript_tables import build_comparison_section, build_transcript_section
from vsr_htk.storage.results import RunResults


def build_analysis_page(analysis: Analysis, output_directory: Path | None = None) -> Page:
    """Build the page. Links are relative to `output_directory`, by default the run directory."""
    run = analysis.run
    opening_sections = (build_comparison_section(analysis), compare_run_with_published(analysis))
    sections = [
        *(_build_viseme_sections(analysis.findings) if analysis.findings else []),
        _build_score_section(analysis),
        *filter(None, [build_transcript_section(analysis)]),
        *(_build_run_sections(run) if run else []),
        _build_provenance_section(analysis),
    ]
    clause = notices.THIS_RUN if analysis.resubstitution else ""
    training_warnings = notices.collect_training_warnings(run.results) if run else []
    return Page(
        analysis.title,
        analysis.source,
        [*wording.list_warnings(analysis), *training_warnings],
        wording.build_verdict_statement(analysis),
        [
            *wording.build_score_tiles(analysis),
            *(_build_run_tiles(run.results, analysis.split) if run else []),
        ],
        mark_resubstitution(sections, clause),
        notice=notices.format_resubstitution_notice(notices.get_resubstitution_clause(analysis)),
        opening_sections=mark_resubstitution([*filter(None, opening_sections)], clause),
        links=_find_audit_links(run.directory, output_directory or run.directory) if run else [],
    )


def build_matrix_table(name: str, title: str, confusion: Confusion) -> Table:
    """Return the counts of `confusion` as a table whose CSV `analyse` can read."""
    return replace(viseme_tables.build_confusion_table(name, title, confusion), is_matrix=True)


def _find_audit_links(run_directory: Path, output_directory: Path) -> list[Link]:
    audit_path = run_directory.resolve() / "audit.html"
    if not audit_path.is_file():
        return []
    relative_path = Path(os.path.relpath(audit_path, output_directory.resolve()))
    return [Link("Audit of every step and setting", quote(os.fsencode(relative_path.as_posix())))]


def _build_run_tiles(results: RunResults, subset: str) -> Iterator[Tile]:
    if (language_model := results.language_model) and (coverage := language_model.sets.get(subset)):
        detail = f"{coverage.oov_words} of {coverage.words} words\n"
        detail += f"vocabulary of {language_model.vocabulary}"
        yield Tile("Out-of-vocabulary rate", wording.format_percentage(coverage.oov_rate), detail)
        if coverage.perplexity:
            yield Tile("Perplexity", f"{coverage.perplexity:.1f}", "of the words in the vocabulary")
    if results.audio:
        streams = " and ".join(results.audio.streams).capitalize()
        yield Tile("Streams", streams, notices.format_audio(results).replace("; ", "\n"))
    if model := results.model:
        yield Tile("Model size", f"{model.states} states", notices.format_model_size(model))
    if (fraction := notices.compute_training_fraction(results)) is not None:
        yield Tile("Training data used", f"{fraction:.1%}", notices.format_training_usage(results))


def _build_viseme_sections(findings: Findings) -> Iterator[Section]:
    maps, focus = findings.maps, findings.maps[findings.focus]
    chart_names = {"clustered": "heat_map_clustered"} | {focus.name: "heat_map"}
    heat_maps = [
        viseme_charts.build_heat_map(
            chart_name,
            f"Confusions ordered by “{map_name}”",
            findings.confusion,
            [group.members for group in maps[map_name].classes],
        )
        for map_name, chart_name in reversed(chart_names.items())
    ]
    yield Section(
        "Confusions",
        "A viseme is a group of phonemes that look the same. If visemes exist, a recogniser of "
        "phonemes confuses the members of a group with each other, and seldom with the rest.",
        [
            *heat_maps,
            viseme_charts.build_dendrogram(findings),
            viseme_tables.build_cut_table(findings),
            build_matrix_table("confusion", "The counts", findings.confusion),
        ],
    )
    yield Section(
        "Viseme maps",
        "Four maps are made from this data: clustered by the tree above, own_split and "
        "own_noisiest by the methods of Ramage's thesis (2013), and best by a search.",
        [
            viseme_charts.build_map_chance_chart(findings),
            viseme_tables.build_map_table(findings),
            viseme_tables.build_map_source_table(findings),
            viseme_charts.build_class_cause_chart(focus),
            viseme_tables.build_class_error_table(
                focus, "classes", "After Tables 6.3 and 6.4.", False
            ),
            viseme_tables.build_class_error_table(
                maps["own_split"], "classes_split", "After Table 6.14."
            ),
            viseme_tables.build_class_error_table(
                maps["own_noisiest"], "classes_noisiest", "After Table 6.15."
            ),
            viseme_tables.build_class_error_table(
                maps["best"], "classes_best", f"{maps['best'].source}."
            ),
        ],
    )
    yield Section(
        "Trustworthiness",
        "How often a label in the hypothesis equals the reference label.",
        [
            viseme_charts.build_trustworthiness_chart(findings),
            viseme_tables.build_trustworthiness_table(findings),
            viseme_tables.build_trust_summary_table(findings),
        ],
    )
    counts = findings.pair_counts
    yield Section(
        "Pairs",
        f"Of {counts.pairs} pairs, {counts.confused} are confused (chance: "
        f"{counts.confused_chance.mean:.0f}), and {counts.one_way} of those only one way (chance: "
        f"{counts.one_way_chance.mean:.0f} ± {counts.one_way_chance.sd:.0f}). Confoundedness is "
        "a pair's confusions per 100 correct matches: labels that look the same reach 100.",
        [
            viseme_charts.build_directionality_chart(findings),
            *viseme_tables.build_pair_tables(findings),
            viseme_tables.build_pair_count_table(findings),
        ],
    )


def _build_score_section(analysis: Analysis) -> Section:
    blocks: list[Block] = [run_tables.build_score_table(analysis)]
    blocks += run_charts.build_speaker_charts(analysis)
    blocks += [run_tables.build_speaker_table(analysis), run_tables.build_error_table(analysis)]
    return Section("Scores", "", blocks)


def _build_run_sections(run: RunRecord) -> Iterator[Section]:
    results = run.results
    if not results.evaluation:
        yield Section(
            "Training",
            "" if results.tuning else "No penalty or number of mixtures was tuned on a dev set.",
            [
                *run_charts.build_likelihood_charts(results.training),
                *run_charts.build_tuning_charts(results),
                *run_tables.build_training_tables(results),
            ],
        )
    yield Section(
        "Data",
        f"Skipped utterances: {len(results.skipped) or 'none'}.",
        [*run_tables.build_data_tables(results), Gallery("Lip overlays", run.overlays)],
    )


def _build_provenance_section(analysis: Analysis) -> Section:
    text = f"{analysis.source}. Analysed by vsr-htk {version('vsr-htk')}"
    if findings := analysis.findings:
        text += f", with {findings.settings.shuffles} shuffles and seed {findings.settings.seed}"
    blocks: list[Block] = []
    if run := analysis.run:
        blocks = [
            run_tables.build_provenance_table(run.results),
            Listing("Notes of the run", "\n".join(run.results.notes)),
            Listing("Recipe", run.recipe_text),
        ]
    return Section("Provenance", f"{text}.", blocks)
