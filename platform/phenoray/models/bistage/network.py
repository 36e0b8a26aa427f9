"""Genotype to trenotype: loci, QTL, genes, polypeptides, proteins (section 2.2.1 of the paper).

A parent without markers has a latent genotype: a number near 0 to 1 at each locus. A few
numbers per line, its `ancestry`, set all of these, as linkage ties loci together in a real
population. That leaves few enough unknowns for a prior to shrink a parent with little data.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from phenoray.data.dataset import parent_lines, positions_in
from phenoray.models.bistage.settings import BistageSettings

Weights = dict[str, Tensor]

QTL_SHARE, DOMINANT_SHARE = 0.6, 0.3  # of loci, and of QTL, that start switched on
DOMINANCE_CANDIDATE_SHARE = 0.24  # of loci: those that the dominance selector may switch on
EPISTASIS_CANDIDATES, EPISTATIC_SHARE = 64, 0.5  # pairs of loci
INTERACTION_SCALE = 0.3  # of dominance and epistasis, against additive effects
GENE_BASELINE = 1.5  # most genes start expressed, in most genotypes
SWITCH_RAMP = 0.02  # selectors start spread over a range of 1
LATENT_ALLELE_SD = 0.3
UNMARKED_SD = 0.7  # of a genotyped line's own effect, against the prior spread of a trenotype


@dataclass(frozen=True)
class Pedigrees:
    """Genotypes as pairs of lines, with only the lines that they use."""

    lines: Tensor  # rows of `ancestry`
    female: Tensor  # positions in `lines`
    male: Tensor

    @classmethod
    def of(cls, genotypes: pd.DataFrame, known: pd.Index, device: str = "cpu") -> "Pedigrees":
        """A line that is not known gets the row after the last: the average line."""
        rows = np.stack([positions_in(known, parent) for parent in parent_lines(genotypes)])
        lines, positions = np.unique(np.where(rows < 0, len(known), rows), return_inverse=True)
        female, male = torch.as_tensor(positions.reshape(rows.shape), device=device)
        return cls(torch.as_tensor(lines, device=device), female, male)


def initial_network(
    settings: BistageSettings, lines: int, outputs: int, alleles: Tensor | None, seed: int
) -> tuple[Weights, Weights]:
    """Fixed and learnt weights, such that each output starts with about unit variance.

    `alleles` are those of the first lines, if there are markers.
    """
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator)

    def selector(size: int, share: float) -> Tensor:
        return share - torch.rand(size, generator=generator)

    loci = settings.loci if alleles is None else alleles.shape[1]
    frequency = torch.full((loci,), 0.5) if alleles is None else alleles.mean(0)
    variance = torch.full((loci,), LATENT_ALLELE_SD**2) if alleles is None else alleles.var(0)
    dominance_loci = torch.randperm(loci, generator=generator)[
        : int(DOMINANCE_CANDIDATE_SHARE * loci)
    ]
    fixed = {
        "marked": torch.empty(0, loci) if alleles is None else alleles - frequency,
        "frequency": frequency,
        "linkage": normal(outputs, loci) * (variance / outputs).sqrt(),
        "allele_scale": 1 / (2 * variance.sum()).sqrt(),
        "dominance_loci": dominance_loci,
        "epistasis_loci": torch.randint(loci, (2 * EPISTASIS_CANDIDATES,), generator=generator),
    }
    learnt = {
        "ancestry": torch.zeros(lines, outputs),
        # Real markers may be few, and a causal one must not start switched off.
        "qtl_selector": selector(loci, QTL_SHARE if alleles is None else 1 + QTL_SHARE),
        "dominance_selector": selector(
            len(dominance_loci), DOMINANT_SHARE * QTL_SHARE / DOMINANCE_CANDIDATE_SHARE
        ),
        "epistasis_selector": selector(EPISTASIS_CANDIDATES, EPISTATIC_SHARE),
        "additive": torch.zeros(loci, settings.genes),
        "dominance": torch.zeros(len(dominance_loci), settings.genes),
        "epistasis": torch.zeros(EPISTASIS_CANDIDATES, settings.genes),
    }
    ancestry_to_genes = torch.nn.init.orthogonal_(
        torch.empty(outputs, settings.genes), 1, generator
    )
    genes_to_proteins = torch.nn.init.orthogonal_(
        torch.empty(settings.genes, settings.proteins), 1, generator
    )
    genes_to_proteins[:, :outputs] = ancestry_to_genes.T[:, : settings.proteins]
    learnt["polypeptide_to_protein"] = genes_to_proteins
    learnt["folding"] = torch.eye(settings.proteins, outputs)

    # Additive effects that read a latent line's ancestry back off its loci. Real markers owe
    # nothing to that ancestry, so their effects start at zero.
    if alleles is None:
        seen = fixed["linkage"] * (learnt["qtl_selector"] > 0) * fixed["allele_scale"]
        learnt["additive"] = torch.linalg.pinv(seen.double()).float() @ ancestry_to_genes / 2**0.5
    return fixed, learnt


def trenotype_scores(weights: Weights, ancestry: Tensor, pedigrees: Pedigrees) -> Tensor:
    """(genotypes, outputs): each F1's departure from its type, in prior standard deviations."""
    # Alleles are held less their frequency. Lines with markers come first.
    lines, linkage = pedigrees.lines, weights["linkage"]
    marked = weights["marked"][lines[lines < len(weights["marked"])]]
    own, latent = torch.nn.functional.pad(ancestry, (0, 0, 0, 1))[lines].tensor_split([len(marked)])

    def at_parents(by_line: Tensor) -> tuple[Tensor, Tensor]:
        return by_line.index_select(0, pedigrees.female), by_line.index_select(0, pedigrees.male)

    def alleles_at(loci: Tensor) -> tuple[Tensor, Tensor]:
        departures = torch.cat([marked[:, loci], latent @ linkage[:, loci]])
        return at_parents(departures + weights["frequency"][loci])

    def interaction(features: Tensor, selected: Tensor, effects: Tensor) -> Tensor:
        scale: float = INTERACTION_SCALE / len(effects) ** 0.5
        return features @ (effects * (scale * selected)[:, None])

    # Equation 1. Dosage is a sum over the parents, so each line's share is computed once.
    qtl = _switch(weights["qtl_selector"])
    additive = weights["additive"] * (qtl * weights["allele_scale"])[:, None]
    female, male = at_parents(torch.cat([marked @ additive, latent @ (linkage @ additive)]))
    gene_scores = female + male + GENE_BASELINE

    # Equation 2. For whole alleles, the square is 1 just where the parents differ.
    differences = torch.sub(*alleles_at(weights["dominance_loci"]))
    dominant = qtl[weights["dominance_loci"]] * _switch(weights["dominance_selector"])
    gene_scores = gene_scores + interaction(differences.square(), dominant, weights["dominance"])

    # Equation 3.
    female, male = alleles_at(weights["epistasis_loci"])
    first, second = (female + male - female * male).chunk(2, dim=1)
    epistatic = qtl[weights["epistasis_loci"]].view(2, -1).prod(0)
    epistatic = epistatic * _switch(weights["epistasis_selector"])
    gene_scores = gene_scores + interaction(first * second, epistatic, weights["epistasis"])

    # Equations 6 to 8. `Bounds` applies the sigmoid.
    polypeptides = gene_scores.relu() - GENE_BASELINE
    proteins: Tensor = polypeptides @ weights["polypeptide_to_protein"]
    scores = proteins @ weights["folding"]
    if not len(marked):
        return scores
    # What a line's markers miss. Without it, their effects would bend to fit each line.
    female, male = at_parents(torch.cat([own, torch.zeros_like(latent)]))
    return scores + UNMARKED_SD * (female + male) / 2


def _switch(selector: Tensor) -> Tensor:
    """0 or 1, with the gradient passed straight through, so that training can flip it.

    It flips over a short ramp. With a jump, rounding would decide the step at which it does, and
    fits on different numbers of workers would drift apart.
    """
    held = selector.detach()
    return (0.5 + held / SWITCH_RAMP).clamp(0, 1) + (selector - held)
