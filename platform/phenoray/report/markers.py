"""The findings and figures of a marker study."""

import re
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Circle

from phenoray.analysis.markers import MarkerStudy
from phenoray.genetics.selection import ELBOW_RANKS
from phenoray.genetics.structure import LEAST_MARKERS, LEAST_SILHOUETTE, Structure
from phenoray.report.page import COLOURS, Facts, Figure, Heading, Paragraphs, Section, Table

MEASURES = {"gini": "Gini", "shap": "SHAP", "boruta": "Boruta"}
SHOWN = ["marker", "chromosome", "position_bp", *MEASURES, "cross", "linkage_group", "stability"]
MOST_CHROMOSOME_LABELS = 30
GREY = "#999999"
GLOSSARY = [
    "Gini is a marker's share of the variance that the forest's splits remove. SHAP is how far it "
    "moves a prediction on average, in the trait's unit. Each keeps the markers down to the elbow "
    "of its curve, and a curve has an elbow even when no marker matters.",
    "Boruta is the share of rounds in which a marker beat the best of all shuffled markers. It is "
    "the only test against chance. The cross set has the markers that all three keep, and the "
    "union set those that at least two keep.",
    "Stability is how often a marker was in the union set of an untuned selection from two thirds "
    "of the genotypes. Markers in tight linkage take turns, so read their group's stability. A "
    "group is named after its best marker, and none of its markers need be the cause.",
]


def findings(study: MarkerStudy) -> list[str]:
    markers, structure = study.markers, study.panel.structure
    counts, cross, union = markers["status"].value_counts(), markers["cross"], markers["union"]
    groups = int(structure.groups.max()) + 1
    corrections = [f"{groups} groups"] * (groups > 1)
    corrections += [f"{structure.leading_axes} MDS axes"] * (structure.leading_axes > 0)
    if corrections:
        corrected = f"Corrected for environments, and for {' and '.join(corrections)}."
    elif len(study.panel.usable) < LEAST_MARKERS:
        corrected = "Corrected for environments only: too few markers to tell structure from genes."
    elif structure.silhouettes:
        corrected = "Corrected for environments only: the markers show no subpopulations."
    else:
        corrected = "Corrected for environments only."
    texts = [
        f"{len(study.panel.genotypes):,} genotypes have {study.trait} and markers. Of "
        f"{len(markers):,} markers, {counts.get('filtered out', 0):,} were filtered out for "
        f"missing calls or rare alleles, and the forests saw {counts['candidate']:,}.",
        corrected,
        f"The cross set has {cross.sum():,} markers in "
        f"{markers.loc[cross, 'linkage_group'].nunique():,} linkage groups, and the union set "
        f"{union.sum():,} in {markers.loc[union, 'linkage_group'].nunique():,}.",
    ]
    if not markers["by_boruta"].any():
        texts.append(
            "Boruta confirmed no marker: none stands out from chance. The union set may be noise."
        )
    return texts


def marker_sections(study: MarkerStudy) -> list[Section]:
    markers = study.markers
    facts = {
        "Genotypes": len(study.panel.genotypes),
        "Markers": len(markers),
        "Cross set": int(markers["cross"].sum()),
        "Union set": int(markers["union"].sum()),
    }
    sections: list[Section] = [Facts(facts), Paragraphs(*findings(study))]
    if markers["union"].any():
        sections += [
            Heading("Selected markers"),
            Table(study.linkage_groups(), "linkage_groups.csv: the groups in the union set."),
            Table(markers[markers["union"]].filter(SHOWN), "markers.csv: the union set."),
        ]
    sections.append(Heading("Importance"))
    if "position_bp" in markers and markers["position_bp"].notna().any():
        sections.append(Figure(partial(draw_manhattan, markers), "Along the genome.", (9.0, 3.4)))
    sections += [
        Figure(partial(draw_curves, markers), "By rank, with each cut-off.", (9.0, 3.0)),
        Figure(partial(draw_overlap, markers), "Markers that each measure keeps.", (4.5, 4.0)),
        Heading("Population structure"),
        Figure(
            partial(draw_structure, study.panel.structure),
            "Genotypes by identity by state, and how well each number of groups parts them.",
        ),
    ]
    if not study.trials.empty:
        caption = "search.csv: the corrected trait's variance left in held-out genotypes."
        sections += [Heading("Shapes of forest tried"), Table(study.trials, caption)]
    return [*sections, Heading("How to read this"), Paragraphs(*GLOSSARY)]


def draw_structure(structure: Structure, figure: Canvas) -> None:
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    for group in np.unique(structure.groups):
        points = structure.coordinates[structure.groups == group, :2].T
        shape = "o^sD"[group // len(COLOURS) % 4]
        left.scatter(*points, s=14, marker=shape, label=f"Group {group + 1}", rasterized=True)
    first, second = (f"MDS {i + 1} ({structure.variance_shares[i]:.1%})" for i in range(2))
    left.set(xlabel=first, ylabel=second)
    if 0 < structure.groups.max() < 16:
        left.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, handletextpad=0)
    right.plot(list(structure.silhouettes), list(structure.silhouettes.values()), "o-")
    right.axhline(LEAST_SILHOUETTE, color=GREY, linestyle=":", label="Least for real groups")
    right.set(
        xlabel="Groups", ylabel="Silhouette", ylim=(0, 1), visible=bool(structure.silhouettes)
    )
    right.legend()


def draw_curves(markers: pd.DataFrame, figure: Canvas) -> None:
    candidates = markers[markers["status"] == "candidate"]
    for axes, (measure, name) in zip(figure.subplots(1, 3), MEASURES.items(), strict=True):
        curve = candidates.nlargest(ELBOW_RANKS, measure)
        kept, ranks = curve[f"by_{measure}"].to_numpy(), np.arange(len(curve)) + 1
        axes.plot(ranks, curve[measure], color=GREY)
        axes.scatter(ranks[kept], curve[measure][kept], s=12, zorder=3)
        if measure != "boruta" and kept.any():
            axes.axvline(kept.sum(), color=COLOURS[1], linestyle="--")
        verdict = "confirmed" if measure == "boruta" else "down to the elbow"
        axes.set(xlabel="Rank", ylabel=name, xscale="log")
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
        axes.set_title(f"{candidates[f'by_{measure}'].sum()} {verdict}", fontsize=10)


def draw_manhattan(markers: pd.DataFrame, figure: Canvas) -> None:
    placed = markers.dropna(subset=["chromosome", "position_bp"]).astype({"chromosome": str})
    lengths = placed.groupby("chromosome")["position_bp"].max().astype(float)
    lengths = lengths[sorted(lengths.index, key=lambda name: re.sub(r"\d+", _padded, name))]
    starts = lengths.cumsum() - lengths
    place = placed["chromosome"].map(starts) + placed["position_bp"].astype(float)
    odd = lengths.index.get_indexer(placed["chromosome"]) % 2 == 1
    axes = figure.subplots()
    for rows, colour in ((~odd, GREY), (odd, "#cccccc")):
        axes.plot(place[rows], placed["gini"][rows], ".", ms=4, color=colour, rasterized=True)
    for name in ("union", "cross"):
        rows = placed[name]
        axes.scatter(place[rows], placed["gini"][rows], s=18, zorder=3, label=f"{name} set")
    named = lengths[lengths > lengths.sum() / 100].nlargest(MOST_CHROMOSOME_LABELS)
    rotation = 90 if any(len(name) > 5 for name in named.index) else 0
    axes.set_xticks(starts[named.index] + named / 2, named.index, rotation=rotation)
    axes.set(xlabel="Chromosome", ylabel="Gini")
    axes.legend()


def draw_overlap(markers: pd.DataFrame, figure: Canvas) -> None:
    """Circles of one size, since a set may be empty or lie inside another."""
    axes = figure.subplots()
    angles = np.radians([150, 30, 270])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    for direction, name, colour in zip(directions, MEASURES.values(), COLOURS, strict=False):
        axes.add_patch(Circle(0.55 * direction, 1.0, color=colour, alpha=0.25))
        x, y = 1.85 * direction
        axes.text(x, y, name, ha="center", va="center")
    kept = markers[[f"by_{measure}" for measure in MEASURES]].to_numpy()
    for members in list(np.ndindex(2, 2, 2))[1:]:
        x, y = np.array(members) @ directions * (1.05 if sum(members) == 1 else 0.7)
        count = (kept == members).all(axis=1).sum()
        axes.text(x, y, str(count), ha="center", va="center", size=13)
    axes.set(xlim=(-2, 2), ylim=(-2, 1.4), aspect="equal")
    axes.set_axis_off()


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(12)
