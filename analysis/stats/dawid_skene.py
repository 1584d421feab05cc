"""Dawid and Skene's model: infer each item's label while learning how each rater errs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from analysis.stats.arrays import Codes, Floats, Mask, totals

#: Added to every count, so that no rater is ever taken to be infallible.
PSEUDO_COUNT = 0.1


@dataclass(frozen=True)
class DawidSkene:
    #: Items by labels: the probability that each is the item's true label.
    posterior: Floats
    #: Raters by answers by true labels: the probability of that answer, given that label.
    confusion: Floats
    iterations: int


def fit_dawid_skene(
    item: Codes,
    rater: Codes,
    answer: Codes,
    *,
    labels: int,
    mirrored: Mask | None = None,
    family: Codes | None = None,
    tolerance: float = 1e-5,
    max_iterations: int = 100,
) -> DawidSkene:
    """Run EM from the vote shares until the log-likelihood per answer gains under `tolerance`.

    An answer that is `mirrored` was given with the labels in reverse order, as when two systems
    swap sides. Raters' errors are then modelled as they saw the page, which lets the model learn
    a liking for one side. Items of one `family` (given per item) share their prior.
    """
    items, cells = int(item.max()) + 1, (int(rater.max()) + 1) * labels
    column = rater * labels + answer
    if mirrored is not None:
        column = column + cells * mirrored
        answer = np.where(mirrored, labels - 1 - answer, answer)
    width = cells if mirrored is None else 2 * cells
    answers = csr_array((np.ones(len(item)), (item, column)), shape=(items, width))
    ones = np.ones(labels)

    posterior = totals(item * labels + answer, size=items * labels).reshape(items, labels)
    posterior /= np.maximum(posterior @ ones, 1)[:, None]
    previous, iterations = -np.inf, 0
    while True:
        iterations += 1
        counts = np.asarray(answers.T @ posterior)
        if mirrored is not None:
            counts = counts[:cells] + counts[cells:, ::-1]
        confusion = counts.reshape(-1, labels, labels) + PSEUDO_COUNT
        confusion /= confusion.sum(axis=1, keepdims=True)
        evidence = np.log(confusion).reshape(cells, labels)
        if mirrored is not None:
            evidence = np.vstack([evidence, evidence[:, ::-1]])
        posterior, likelihood = _normalise(answers @ evidence + _log_prior(posterior, family))
        if (likelihood - previous) / len(item) < tolerance or iterations == max_iterations:
            return DawidSkene(posterior, confusion, iterations)
        previous = likelihood


def _log_prior(posterior: Floats, family: Codes | None) -> Floats:
    if family is None:
        counts = np.ones((1, len(posterior))) @ posterior + 1
    else:
        counts = np.column_stack([totals(family, share) for share in posterior.T]) + 1
    prior: Floats = np.log(counts / counts.sum(axis=1, keepdims=True))
    return prior if family is None else prior[family]


def _normalise(log_joint: Floats) -> tuple[Floats, float]:
    """Rows as probabilities, and the log of their total. Working by column is several times
    faster than NumPy's reductions along a short axis."""
    peak = log_joint[:, 0].copy()
    for column in log_joint.T[1:]:
        np.maximum(peak, column, out=peak)
    for column in log_joint.T:
        column -= peak
    joint = np.exp(log_joint, out=log_joint)
    total = joint @ np.ones(joint.shape[1])
    for column in joint.T:
        column /= total
    return joint, float(np.log(total).sum() + peak.sum())
