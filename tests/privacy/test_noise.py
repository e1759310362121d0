import itertools

import numpy as np
import pytest
from scipy import stats

from sherwood.errors import BudgetError
from sherwood.privacy.noise import SecretNoise, SeededNoise

# Secret noise takes no seed, so a false alarm has to be very rare.
RARE = 1e-9


def assert_fits_only(scale, seen, chances_at):
    def p_value(claimed):
        return stats.chisquare(seen, chances_at(claimed) * seen.sum()).pvalue

    assert p_value(scale) > RARE
    assert p_value(0.7 * scale) < RARE
    assert p_value(1.3 * scale) < RARE


@pytest.mark.parametrize("scale", [0.8, 20.0])
@pytest.mark.parametrize(
    ("mechanism", "log_weight"),
    [("laplace", lambda x, b: -abs(x) / b), ("gaussian", lambda x, s: -(x**2) / (2 * s**2))],
)
def test_integer_noise_fits_its_scale_and_no_other(source, mechanism, log_weight, scale):
    counts = np.arange(20_000).reshape(100, 200)
    draws = (getattr(source, mechanism)(counts, scale) - counts).ravel()
    edges = np.unique(np.round(scale * np.linspace(-2, 2, 9))) + 0.5
    edges = edges[np.abs(edges) < 2.2 * scale]
    support = np.arange(-2000, 2001)

    def chances_at(claimed):
        weights = np.bincount(np.searchsorted(edges, support), np.exp(log_weight(support, claimed)))
        return weights / weights.sum()

    assert_fits_only(scale, np.bincount(np.searchsorted(edges, draws)), chances_at)


def permute_and_flip_chances(scores, scale):
    heads = np.exp((scores - scores.max()) / scale)
    chances = np.zeros(len(scores))
    for order in itertools.permutations(range(len(scores))):
        reached = 1.0
        for index in order:
            chances[index] += reached * heads[index]
            reached *= 1 - heads[index]
    return chances / chances.sum()


def exponential_chances(scores, scale):
    return np.exp(scores / scale) / np.exp(scores / scale).sum()


@pytest.mark.parametrize(
    ("mechanism", "chances", "the_other"),
    [
        ("permute_and_flip", permute_and_flip_chances, exponential_chances),
        ("exponential", exponential_chances, permute_and_flip_chances),
    ],
)
def test_selection_fits_its_own_distribution_and_scale(source, mechanism, chances, the_other):
    scores, scale = np.array([0.0, 2.0, 10.0]), 4.0
    seen = np.bincount([getattr(source, mechanism)(scores, scale) for _ in range(10_000)])
    assert_fits_only(scale, seen, lambda claimed: chances(scores, claimed))
    assert stats.chisquare(seen, the_other(scores, scale) * seen.sum()).pvalue < RARE


def test_words_are_uniform_and_never_repeat(source):
    first, second = source.words(50_001), source.words(50_001)
    assert len(first) == 50_001
    assert stats.kstest(first / 2**32, "uniform").pvalue > RARE
    assert stats.chisquare(np.bincount(first & 15)).pvalue > RARE
    assert (first == second).mean() < 0.001


def test_secret_noise_ignores_global_seeds_and_seeded_noise_repeats():
    def draw(noise):
        np.random.seed(0)  # noqa: NPY002
        return [*noise.laplace(np.zeros(30, dtype=int), 50.0), *noise.words(4)]

    assert draw(SeededNoise(1)) == draw(SeededNoise(1)) != draw(SeededNoise(2))
    one, other = draw(SecretNoise()), draw(SecretNoise())
    assert one[:30] != other[:30]
    assert one[30:] != other[30:]


def test_only_seeded_noise_can_be_turned_off():
    counts = np.array([3, 0, 7])
    assert SeededNoise(0).laplace(counts, 0.0).tolist() == [3, 0, 7]
    assert SeededNoise(0).permute_and_flip(counts * 1.0, 0.0) == 2
    with pytest.raises(BudgetError):
        SecretNoise().laplace(counts, 0.0)
