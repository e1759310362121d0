import jax
import numpy as np
import pytest

from sherwood.privacy.votes import Ballot, Features, cast_votes

TEACHERS = 12
cast = jax.jit(cast_votes, static_argnums=4)


@pytest.fixture
def sitting():
    rng = np.random.default_rng(0)
    features = Features(rng.normal(size=(5, 6)), rng.normal(size=(5, 1)))
    ballot = Ballot(features, rng.random(5), rng.normal(size=(5, 40)))
    return ballot, rng.uniform(-1, 1, 40), rng.random((6, 20)), rng.integers(-1, TEACHERS, 20)


def test_batched_teachers_equal_a_loop_over_teachers(sitting):
    ballot, par, rows, teacher = sitting
    hidden = np.maximum(ballot.features.weights @ rows + ballot.features.bias, 0).T
    thresholds = np.linspace(-1, 1, 2 * TEACHERS + 1)[1::2]
    assert set(range(TEACHERS)) - set(teacher), "some teacher should have no rows"
    for index, votes in enumerate(cast(*sitting, TEACHERS)):
        own = [
            np.clip((h - ballot.typical) @ ballot.candidates, -1, 1)
            for h in hidden[teacher == index]
        ]
        assert (votes == ((np.mean(own, axis=0) if own else par) > thresholds[index])).all()


def test_one_changed_or_removed_row_changes_one_teacher(sitting):
    ballot, par, rows, teacher = sitting
    votes = np.array(cast(*sitting, TEACHERS))
    swayed = 0
    for row, own in enumerate(teacher):
        changed, removed = rows.copy(), teacher.copy()
        changed[:, row], removed[row] = 1e3, -1
        for neighbour in ((changed, teacher), (rows, removed)):
            moved = (cast(ballot, par, *neighbour, TEACHERS) != votes).any(axis=1)
            assert set(np.flatnonzero(moved)) <= {own}
            swayed += moved.any()
    assert swayed > len(teacher)
