"""The study's data sets and settings, as data."""

import math
from dataclasses import dataclass

from sherwood.audit.settings import STUDY_EPSILONS
from sherwood.audit.sources import DP_CLASSIFIER
from sherwood.synthesis.groupings import Columns

PRIVBAYES, DP_WGAN, PATE_GAN = "privbayes-paper", "dp-wgan-paper", "pate-gan-original"
OUR_PATE_GAN = "pate-gan-paper"
"""Runs beside the published one, as a comparison."""
GANS = (DP_WGAN, PATE_GAN)
GENERATORS = (PRIVBAYES, *GANS)
SOURCES = (DP_CLASSIFIER, *GENERATORS, OUR_PATE_GAN)

MINORITY_SHARES = (0.01, 0.05, 0.1, 0.25, 0.5)
KEPT_FRACTIONS = (0.1, 0.25, 0.5)
UNDERSAMPLED_DIGIT = "8"
LEAST_SUBGROUP = 25
REPEATS = 10
"""Both the models for each epsilon, l, and the tables drawn from each, k."""

DEFAULTS = "defaults"
"""Not in the study: Adult as it comes, under Sherwood's own generators and under protection."""
DEFAULTS_GENERATORS = ("privbayes", "mst", "aim", "dp-wgan", "pate-gan")
DEFAULTS_EPSILONS = (0.1, 1.0, 10.0)
PROTECTED: Columns = ("sex", "race")

CAUSES = "causes"
"""Not in the study: S3 and S4 at one imbalance, with one point of PATE-GAN changed at a time."""
CAUSES_SHARE = 0.05
CAUSES_EPSILONS = (0.1, 1.0, 10.0, math.inf)


@dataclass(frozen=True)
class Change:
    text: str
    options: str
    epsilons: tuple[float, ...] = CAUSES_EPSILONS
    """Those at which the change can make a difference that another does not show."""


_WITH_DP = CAUSES_EPSILONS[:-1]
CHANGES = {
    "untrained": Change("No training at all", "rounds=0", (math.inf,)),
    "no-noise": Change("No noise on the votes", "noise=0", _WITH_DP),
    "stop-before": Change("Stop before the budget is passed", "stop=before", _WITH_DP),
    "independent": Change("The data-independent bound", "data_dependent=false", _WITH_DP),
    "no-floor": Change("1,000 orders, so no floor", "orders=1000", _WITH_DP),
    "small-lambda": Change("Lambda 0.001", "lam=0.001", _WITH_DP),
    "code-noise": Change(
        "Lambda 0.001, used as the noise's scale, as in the code", "lam=0.001,noise=0.001", _WITH_DP
    ),
    "never-stop": Change("Never stop: 10,000 rounds, with noise", "stop=never", (1.0,)),
    "shared-part": Change("All teachers on one part, as in the code", "shared_part=true"),
    "soft-labels": Change("Soft labels", "hard_labels=false"),
    "networks": Change("Networks for teachers", "teacher_kind=network"),
    "more-teachers": Change("50 teachers", "teachers=50"),
    "one-hot": Change("One-hot columns", "one_hot=true"),
    "reversed": Change("Categories in reverse order", "reverse=true"),
    "reversed-code": Change(
        "Reverse order, and the code's noise at lambda 0.001",
        "reverse=true,lam=0.001,noise=0.001",
        _WITH_DP,
    ),
}

CURE = "cure"
"""Not in the study: with and without protection, where a generator shows a Matthew effect."""
CURE_SHARE = 0.1
CURES: dict[str, dict[str, tuple[float, ...]]] = {
    "adult": {PATE_GAN: (1.0, math.inf), OUR_PATE_GAN: (1.0,)},
    "texas": {DP_WGAN: (10.0,), OUR_PATE_GAN: (10.0,)},
    "purchases": {DP_WGAN: (10.0,), OUR_PATE_GAN: (100.0,)},
}

SETTINGS = {
    "S1": ("adult", "texas"),
    "S2": ("purchases", "mnist"),
    "S3": ("adult", "texas"),
    "S4": ("adult", "texas"),
    DEFAULTS: ("adult",),
    CAUSES: ("adult",),
    CURE: tuple(CURES),
}
"""The data sets that each setting runs on. A stand-in runs wherever its original does."""
CLASS_SETTINGS, SUBGROUP_SETTINGS = ("S1", "S2"), ("S3", "S4")


@dataclass(frozen=True, kw_only=True)
class Subgroups:
    age: str
    sex: str
    race: str
    women: str
    """The value of `sex` that is undersampled."""

    @property
    def by_setting(self) -> dict[str, Columns]:
        return {"S3": (self.sex,), "S4": (self.age, self.sex, self.race)}


@dataclass(frozen=True, kw_only=True)
class DataSet:
    title: str
    role: str
    """Which of the study's four data sets this is, or stands in for."""
    target: str
    subgroups: Subgroups | None = None
    epsilons: tuple[float, ...] = STUDY_EPSILONS
    sources: tuple[str, ...] = SOURCES
    privbayes_options: str = ""

    @property
    def class_setting(self) -> str:
        return next(name for name in CLASS_SETTINGS if self.role in SETTINGS[name])


DATA_SETS = {
    "adult": DataSet(
        title="Adult",
        role="adult",
        target="income",
        subgroups=Subgroups(age="age", sex="sex", race="race", women="Female"),
    ),
    "texas": DataSet(
        title="Texas",
        role="texas",
        target="stay",
        subgroups=Subgroups(age="PAT_AGE", sex="SEX_CODE", race="RACE", women="F"),
    ),
    "diabetes": DataSet(
        title="Diabetes 130 (stand-in)",
        role="texas",
        target="stay",
        subgroups=Subgroups(age="age", sex="gender", race="race", women="Female"),
    ),
    "purchases": DataSet(
        title="Purchases", role="purchases", target="style", privbayes_options="degree=2"
    ),
    "retail": DataSet(
        title="Online Retail (stand-in)",
        role="purchases",
        target="style",
        privbayes_options="degree=2",
    ),
    "mnist": DataSet(
        title="MNIST",
        role="mnist",
        target="digit",
        epsilons=(0.5, 5.0, 15.0, math.inf),
        sources=(DP_CLASSIFIER, *GANS, OUR_PATE_GAN),
    ),
}
