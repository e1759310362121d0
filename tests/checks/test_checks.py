import math

import numpy as np
import pytest
from scipy import stats
from support import faults

from sherwood.checks.game import CONFIDENCE, ceiling, lower_bound
from sherwood.checks.neighbours import Subject
from sherwood.checks.replay import replay
from sherwood.checks.run import check, subjects
from sherwood.generators.registry import GENERATORS
from sherwood.privacy.budget import Budget

BUDGET = Budget(1.0, 1e-5)
PRIVBAYES = Subject("privbayes", False, BUDGET)


@pytest.mark.parametrize(
    "subject",
    subjects([g for g in GENERATORS if "original" not in g], BUDGET),
    ids=lambda s: f"{s.generator}-{s.protected}",
)
def test_every_generator_passes_record_and_replay_from_the_raw_file(subject, tmp_path):
    assert replay(subject, tmp_path) == []


@pytest.mark.parametrize(
    ("plant", "symptom"),
    [
        (faults.noise_sized_for_probabilities, "outsider, the step"),
        (faults.noise_sized_for_the_wrong_neighbours, "too little noise"),
        (faults.categories_from_the_rows, "With the outsider"),
        (faults.true_row_count_stored, "no mechanism's output did"),
        (faults.score_above_its_sensitivity, "'Choose the network' had too little noise"),
        (faults.best_of_many_runs, "outsider, the step 'Fit' had too little noise"),
        (faults.spending_past_the_budget, "more than was claimed"),
        (faults.infinity_changes_control_flow, "infinite and blank cells, the release failed"),
    ],
)
def test_replay_catches_a_planted_fault(plant, symptom, monkeypatch, tmp_path):
    plant(monkeypatch)
    assert symptom in " ".join(replay(PRIVBAYES, tmp_path))


@pytest.mark.parametrize(
    "plant",
    [
        faults.noise_sized_for_probabilities,
        faults.categories_from_the_rows,
        faults.true_row_count_stored,
        faults.default_seed,
    ],
)
def test_the_game_catches_a_planted_fault(plant, monkeypatch):
    plant(monkeypatch)
    assert check(PRIVBAYES, trials=60, jobs=1).lower_bound > BUDGET.epsilon


@pytest.mark.parametrize("generator", ["mst", "aim", "dp-wgan", "pate-gan"])
def test_a_quick_game_stays_under_the_claim(generator):
    plain, _ = subjects([generator], BUDGET)
    played = check(plain, trials=50, jobs=1)
    assert played.lower_bound <= BUDGET.epsilon < played.ceiling


def test_the_command_passes_a_sound_release_and_fails_a_broken_one(cli, monkeypatch):
    command = ["check-privacy", "--generator", "privbayes", "--jobs", "1", "--trials"]
    sound = cli(*command, "60")
    assert (sound.status, sound.out.count("PASS"), sound.err.count("Warning")) == (0, 2, 0)
    faults.true_row_count_stored(monkeypatch)
    broken = cli(*command, "20")
    assert (broken.status, broken.out.count("FAIL")) == (1, 2)
    assert "cannot exceed this claim" in broken.err


def test_the_bound_comes_near_the_true_epsilon_of_laplace_noise_and_stays_under():
    rng = np.random.default_rng(0)
    for _ in range(5):
        absent, present = rng.laplace(scale=1 / 1.5, size=(2, 4000, 3))
        present[:, 1] += 1
        assert 1.1 < lower_bound(absent, present, 0) < 1.5


def test_a_perfect_attack_gives_clopper_and_pearsons_limit():
    rate = stats.binomtest(100, 100).proportion_ci(CONFIDENCE).low
    assert ceiling(200, 0) == pytest.approx(math.log(rate / (1 - rate)))
