import jax
import numpy as np
import pytest

from sherwood.privacy.compiled import Batches
from sherwood.privacy.votes import Ballot, cast_votes

TEACHERS = 12
cast = jax.jit(cast_votes, static_argnums=4)


def made_up(codes, units, candidates, rows):
    rng = np.random.default_rng(0)
    shapes = [(units, codes), (units, 1), (units,), (units, candidates)]
    ballot = Ballot(*(rng.normal(0, shape[0] ** -0.5, shape).astype("f") for shape in shapes))
    return ballot, (rng.random((codes, rows)) < 0.3).astype("f")


@pytest.fixture
def sitting():
    rng, (ballot, rows) = np.random.default_rng(0), made_up(6, 5, 40, 20)
    return ballot, rng.uniform(-1, 1, 40), rows, rng.integers(-1, TEACHERS, 20)


def test_likeness_is_the_discriminant_to_within_its_steps(sitting):
    ballot, _, rows, _ = sitting
    hidden = np.maximum(ballot.weights @ rows + ballot.bias, 0).T
    expected = np.clip((hidden - ballot.typical) @ ballot.candidates, -1, 1)
    assert np.array(ballot.likeness(rows)) == pytest.approx(expected, abs=0.04)


def test_neither_padding_nor_a_rows_place_moves_one_bit_of_its_likeness():
    # With plain products, these shapes round otherwise once they are padded.
    ballot, rows = made_up(600, 128, 256, 150)
    likeness = jax.jit(Ballot.likeness)
    alone = likeness(ballot, rows)
    assert (likeness(ballot, np.pad(rows, ((0, 0), (7, 143))))[7:157] == alone).all()


def test_batched_teachers_equal_a_loop_over_teachers(sitting):
    ballot, par, rows, teacher = sitting
    likeness = np.array(ballot.likeness(rows))
    thresholds = np.linspace(-1, 1, 2 * TEACHERS + 1)[1::2]
    assert set(range(TEACHERS)) - set(teacher), "some teacher should have no rows"
    for index, votes in enumerate(cast(*sitting, TEACHERS)):
        own = likeness[teacher == index]
        says = (own.mean(axis=0) if len(own) else par) > thresholds[index]
        assert (votes + (par > thresholds[index]) == says).all()


def test_a_batch_that_outgrows_its_room_is_cut_between_teachers():
    teacher = np.random.default_rng(0).permutation(np.repeat(range(12), [3] * 5 + [40] + [5] * 6))
    batches = Batches(np.zeros((85, 1), np.uint16), teacher, [np.arange(85)], usual=4)
    counts = np.array([np.bincount(teacher[rows], minlength=12) for rows in batches.pieces(0)])
    assert counts.sum(axis=1).max() == batches.room == 14
    assert ((counts > 0).sum(axis=0) == 1).all()
    assert counts.sum(axis=0).tolist() == [3] * 5 + [14] + [5] * 6


def test_one_changed_or_removed_row_changes_one_teacher(sitting):
    ballot, par, rows, teacher = sitting
    votes = np.array(cast(*sitting, TEACHERS))
    swayed = 0
    for row, own in enumerate(teacher):
        changed, removed = rows.copy(), teacher.copy()
        changed[:, row], removed[row] = 1 - rows[:, row], -1
        for neighbour in ((changed, teacher), (rows, removed)):
            moved = (cast(ballot, par, *neighbour, TEACHERS) != votes).any(axis=1)
            assert set(np.flatnonzero(moved)) <= {own}
            swayed += moved.any()
    assert swayed > len(teacher)
