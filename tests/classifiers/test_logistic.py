import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from sherwood.classifiers.design import Design
from sherwood.classifiers.estimator import Estimator, make_estimator
from sherwood.classifiers.logistic import Logistic, PrivateLogistic
from sherwood.classifiers.solver import sigmoid
from sherwood.encoding.domain import Domain
from sherwood.errors import SettingsError
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SeededNoise
from sherwood.privacy.objective import perturb


def problem(sizes, classes, seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    codes = rng.integers(sizes, size=(rows, len(sizes))).astype(np.uint16)
    one_hot = OneHotEncoder(categories=[range(size) for size in sizes]).fit_transform(codes)
    scores = one_hot @ np.random.default_rng(9).normal(size=(sum(sizes), classes))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    design = Design(codes, Domain(sizes, (0,) * len(sizes)), tuple(range(len(sizes))))
    return design, one_hot, labels


@pytest.mark.parametrize("sizes", [(2, 3, 1, 7, 4), (2, 300, 5), (3, 4500)])
@pytest.mark.parametrize("classes", [2, 4])
def test_cold_and_warm_fits_reach_scikit_learns_optimum(sizes, classes):
    ours = Logistic()
    for seed in (0, 1):
        design, one_hot, labels = problem(sizes, classes, seed)
        theirs = LogisticRegression(solver="newton-cg", tol=1e-10).fit(one_hot, labels)
        scores = design.times(ours.weights(design, labels, np.arange(classes)))
        chances = special.expit(scores) if classes == 2 else special.softmax(scores, axis=1)
        expected = theirs.predict_proba(one_hot)[:, -chances.shape[1] :]
        np.testing.assert_allclose(chances, expected, atol=2e-3)


def test_a_class_that_the_table_lacks_is_never_predicted():
    design, _, labels = problem((5, 6), 2)
    predicted = Logistic().predict(design, 1 + 2 * labels, design)
    assert set(predicted) == {1, 3}
    assert (predicted == 1 + 2 * labels).mean() > 0.6


@pytest.mark.parametrize("epsilon", [0.01, 1, 100])
@pytest.mark.parametrize(("classes", "problems"), [(2, 1), (3, 3)])
def test_private_weights_zero_the_perturbed_gradient(epsilon, classes, problems):
    design, one_hot, labels = problem((4, 9, 3), classes)
    rows = np.column_stack([one_hot.toarray(), np.ones(len(labels))])
    assert np.linalg.norm(rows, axis=1) == pytest.approx(design.row_norm)
    classifier = PrivateLogistic(design, labels, classes)
    weights = classifier.weights(Ledger(Budget(epsilon)), SeededNoise(3))
    drawn = perturb(
        Ledger(Budget(epsilon)), SeededNoise(3), weights=17, problems=problems, row_norm=2.0
    )
    wanted = np.eye(classes)[labels][:, -problems:]
    slope = rows.T @ (special.expit(rows @ weights) - wanted) + drawn.penalty * weights + drawn.tilt
    assert np.abs(slope).max() < 1e-3


def test_a_named_classifier_gets_its_options_and_a_seed():
    design, _, labels = problem((30, 30), 2)
    forest = make_estimator("sklearn.ensemble.ExtraTreesClassifier:n_estimators=2,max_depth=4")
    first, again, other = (Estimator(forest, s).predict(design, labels, design) for s in (1, 1, 2))
    assert forest.n_estimators == 2
    assert (first == again).all()
    assert (first != other).any()


def test_a_classifier_that_needs_dense_input_gets_it():
    design, _, labels = problem((5, 6), 2)
    bayes = Estimator(make_estimator("sklearn.naive_bayes.GaussianNB"), 0)
    assert (bayes.predict(design, labels, design) == labels).mean() > 0.6


@pytest.mark.parametrize(
    "name", ["forest", "sklearn.svm.SVR", "sklearn.svm.SVC:depth=1", "builtins.print", "a b"]
)
def test_anything_else_is_refused_with_an_example(name):
    with pytest.raises(SettingsError, match="RandomForestClassifier"):
        make_estimator(name)


def test_the_sigmoid_is_exact_far_into_both_tails():
    scores = np.array([[-1e4], [-50.0], [-1.0], [0.0], [39.0], [41.0], [1e4]])
    for score in scores:
        normaliser, chance = sigmoid(score)
        assert normaliser == pytest.approx(np.logaddexp(0, score)[0], rel=1e-15, abs=1e-15)
        assert chance == pytest.approx(special.expit(score), rel=1e-15)
