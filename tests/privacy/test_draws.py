import numpy as np
import pytest
from scipy import stats

from sherwood.privacy.draws import assign, gaussian, laplace, poisson_batches
from sherwood.privacy.noise import SeededNoise


class Stuck(SeededNoise):
    def __init__(self, word):
        self.word = word

    def words(self, count):
        return np.full(count, self.word, dtype=np.uint32)


@pytest.mark.parametrize(("draw", "law"), [(gaussian, stats.norm), (laplace, stats.laplace)])
def test_noise_fits_scale_1_and_not_a_wrong_one(source, draw, law):
    draws = draw(source, 100_001)
    assert draws.shape == (100_001,)
    assert stats.kstest(draws, law().cdf).pvalue > 1e-9
    for scale in (0.7, 1.3):
        assert stats.kstest(draws, law(scale=scale).cdf).pvalue < 1e-9


def test_gaussians_that_share_a_radius_are_independent(source):
    first, second = gaussian(source, 200_000).reshape(2, -1)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.02
    assert abs(np.corrcoef(first**2, second**2)[0, 1]) < 0.02


def test_the_extreme_words_give_finite_noise_with_a_long_tail():
    assert gaussian(Stuck(0), 2)[0] == pytest.approx(np.sqrt(2 * 65 * np.log(2)))
    for draw in (gaussian, laplace):
        assert np.isfinite([draw(Stuck(word), 2) for word in (0, 2**32 - 1)]).all()


def test_batches_are_poisson(source):
    rows, steps, rate = 200, 4000, 0.05
    member = np.zeros((steps, rows), dtype=int)
    for step, batch in enumerate(poisson_batches(source, rows, steps, rate)):
        np.add.at(member[step], batch, 1)
    assert member.max() == 1
    assert member.mean() == pytest.approx(rate, rel=0.04)
    # Shuffled batches would have one size, and would give each row as many turns as any other.
    assert member.sum(axis=1).var() == pytest.approx(rows * rate * (1 - rate), rel=0.2)
    assert member.sum(axis=0).var() > 0.4 * steps * rate * (1 - rate)
    assert (member[1:] & member[:-1]).mean() == pytest.approx(rate**2, rel=0.2)


def test_rate_1_takes_every_row_and_an_empty_table_gives_empty_batches(source):
    assert [batch.tolist() for batch in poisson_batches(source, 3, 2, 1.0)] == [[0, 1, 2]] * 2
    assert [len(batch) for batch in poisson_batches(source, 0, 2, 0.5)] == [0, 0]


def test_an_added_row_moves_no_other_row():
    before, after = (poisson_batches(SeededNoise(0), rows, 900, 0.3) for rows in (100, 101))
    assert [b.tolist() for b in before] == [a[a < 100].tolist() for a in after]
    assert (assign(SeededNoise(0), 100, 7) == assign(SeededNoise(0), 101, 7)[:100]).all()


def test_parts_are_even(source):
    assert stats.chisquare(np.bincount(assign(source, 70_000, 7))).pvalue > 1e-9
