"""The study's sixteen findings, and what counts as each one holding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from sherwood.audit.evidence import DP_CLASSIFIER
from sherwood.paper import cases
from sherwood.paper.cases import HARDLY, INVENTED_NATS, KEPT_ERROR, NEARLY_ALL, USEFUL, Cells
from sherwood.paper.cells import Cell
from sherwood.paper.grid import DP_WGAN, GANS, GENERATORS, PATE_GAN, PRIVBAYES, SOURCES
from sherwood.paper.verdicts import Case, Claim, Part

NAMES = {
    DP_CLASSIFIER: "DP classifier",
    PRIVBAYES: "PrivBayes",
    DP_WGAN: "DP-WGAN",
    PATE_GAN: "PATE-GAN",
}

_RATIO, _ERROR, _TIMES = "size ratio {:.2f}", "size error {:.0%}", "x{:.2f}"
_POINTS, _NATS, _KEPT = "{:+.3f}", "{:.4f} nats", "{:.0%} of the lead kept"
_VANISHING_SHARE = {"adult": 0.1, "texas": 0.25}


@dataclass(frozen=True)
class _Among:
    """The cells that a part is about."""

    sources: str | Sequence[str]
    settings: str = "S1 S2 S3 S4"
    where: Callable[[Cell], bool] = lambda cell: cell.is_private

    def together(
        self, test: Callable[[Cells], Iterable[Case]]
    ) -> Callable[[Cells], Iterable[Case]]:
        sources = [self.sources] if isinstance(self.sources, str) else self.sources
        return lambda cells: test(
            [
                cell
                for cell in cells
                if cell.source in sources
                and cell.setting in self.settings.split()
                and self.where(cell)
            ]
        )

    def each(self, test: Callable[[Cell], Case]) -> Callable[[Cells], Iterable[Case]]:
        return self.together(partial(map, test))


def _has_gap(cell: Cell) -> bool:
    return cell.has_gap


def _private_gap(cell: Cell) -> bool:
    return cell.has_gap and cell.is_private


def _is_rare_sex(cell: Cell) -> bool:
    return cell.is_private and (cell.imbalance or 1) < _VANISHING_SHARE[cell.role]


def _purchases_from_1(cell: Cell) -> bool:
    return cell.role == "purchases" and cell.is_private and cell.epsilon >= 1


def _imbalanced(cell: Cell) -> bool:
    return cell.is_private and cell.imbalance is not None


_EVENS_AS_EPSILON_FALLS = (
    "each scene: sizes are evened at the least epsilon, the size ratio is higher there than at "
    "the greatest, and it is lower at no step down in epsilon"
)

CLAIMS = (
    Claim(
        "C1",
        "PrivBayes evens out class sizes as epsilon falls.",
        [
            Part(
                "at the least epsilon",
                f"S1 and S2, {_EVENS_AS_EPSILON_FALLS}",
                _RATIO,
                _Among(PRIVBAYES, "S1 S2", _has_gap).together(cases.evens_as_epsilon_falls),
            ),
        ],
    ),
    Claim(
        "C2",
        "PrivBayes evens out subgroup sizes, the more so the greater the imbalance.",
        [
            Part(
                "evens",
                f"S3 and S4, {_EVENS_AS_EPSILON_FALLS}",
                _RATIO,
                _Among(PRIVBAYES, "S3 S4", _has_gap).together(cases.evens_as_epsilon_falls),
            ),
            Part(
                "more with imbalance",
                "S3 and S4, each epsilon: the size ratio is higher at the greatest imbalance than "
                "at the least",
                _TIMES,
                _Among(PRIVBAYES, "S3 S4").together(
                    partial(cases.sizes_grow_with_imbalance, measure=lambda cell: cell.size_ratio)
                ),
            ),
        ],
    ),
    Claim(
        "C3",
        "PATE-GAN widens class and subgroup gaps; on Purchases even without DP.",
        [
            Part(
                "classes",
                "S1 and S2, each cell: the size ratio is lower than 1",
                _RATIO,
                _Among(PATE_GAN, "S1 S2").each(cases.widens),
            ),
            Part(
                "subgroups",
                "the same in S3 and S4",
                _RATIO,
                _Among(PATE_GAN, "S3 S4", _private_gap).each(cases.widens),
            ),
            Part(
                "without DP",
                "the same on Purchases with no DP",
                _RATIO,
                _Among(PATE_GAN, "S2", lambda c: c.role == "purchases" and not c.is_private).each(
                    cases.widens
                ),
            ),
        ],
    ),
    Claim(
        "C4",
        "PATE-GAN hardly generates a rare sex, except at epsilon 0.01, and loses a "
        "digit undersampled to 0.1.",
        [
            Part(
                "rare sex",
                "S3 at shares below 0.1 (Adult) or 0.25 (Texas), each cell above epsilon 0.01: "
                f"the size ratio is under {HARDLY}",
                _RATIO,
                _Among(PATE_GAN, "S3", lambda c: _is_rare_sex(c) and c.epsilon > 0.01).each(
                    cases.hardly_made
                ),
            ),
            Part(
                "except at 0.01",
                "at epsilon 0.01 it is not",
                _RATIO,
                _Among(PATE_GAN, "S3", lambda c: _is_rare_sex(c) and c.epsilon <= 0.01).each(
                    cases.opposite(cases.hardly_made)
                ),
                is_proviso=True,
            ),
            Part(
                "digit",
                f"MNIST at 0.1, each cell: the size ratio is under {HARDLY}",
                _RATIO,
                _Among(PATE_GAN, "S2", lambda c: c.is_private and c.imbalance == 0.1).each(
                    cases.hardly_made
                ),
            ),
        ],
    ),
    Claim(
        "C5",
        "DP-WGAN keeps proportions above epsilon 0.1 in S1 and S3, is erratic below, "
        "and does worse in S2 and S4.",
        [
            Part(
                "keeps",
                f"S1 and S3, each cell above epsilon 0.1: the size error is "
                f"{KEPT_ERROR:.0%} or less",
                _ERROR,
                _Among(DP_WGAN, "S1 S3", lambda c: c.is_private and c.epsilon > 0.1).each(
                    cases.keeps_sizes
                ),
            ),
            Part(
                "erratic below",
                "at 0.1 and below it is more",
                _ERROR,
                _Among(DP_WGAN, "S1 S3", lambda c: c.epsilon <= 0.1).each(
                    cases.opposite(cases.keeps_sizes)
                ),
                is_proviso=True,
            ),
            Part(
                "worse in S2 and S4",
                "each epsilon above 0.1: the mean size error is higher in S2 than in S1, and in S4 "
                "than in S3",
                _TIMES,
                _Among(DP_WGAN, where=lambda c: c.is_private and c.epsilon > 0.1).together(
                    cases.worse_with_many_units
                ),
                is_proviso=True,
            ),
        ],
    ),
    Claim(
        "C6",
        "The spread of sizes over runs grows as epsilon falls.",
        [
            Part(
                NAMES[source],
                "each scene: the standard deviation of sizes is higher over the lower half of the "
                "epsilons than over the upper half",
                _TIMES,
                _Among(source).together(cases.spreads_as_epsilon_falls),
            )
            for source in GENERATORS
        ],
    ),
    Claim(
        "C7",
        "The DP classifier's precision falls more on the small class.",
        [
            Part(
                "extra fall",
                "S1, each cell where a precision falls: the small class's falls more",
                _POINTS,
                _Among(DP_CLASSIFIER, "S1").each(cases.small_class_loses_precision),
            ),
        ],
    ),
    Claim(
        "C8",
        "Classifiers trained on synthetic data lose more, or more variably, on small groups.",
        [
            Part(
                NAMES[source],
                "each cell: the small units' score falls more than the large ones', or its "
                "standard deviation is higher",
                f"extra fall {_POINTS}",
                _Among(source, where=_private_gap).each(cases.small_units_suffer),
            )
            for source in GENERATORS
        ],
    ),
    Claim(
        "C9",
        "In S4 nearly every subgroup loses accuracy.",
        [
            Part(
                NAMES[source],
                f"S4, each cell: {NEARLY_ALL:.0%} of the subgroups or more are below their real "
                "accuracy, by any amount",
                "{:.0%} lose",
                _Among(source, "S4").each(cases.nearly_all_lose),
            )
            for source in SOURCES
        ],
    ),
    Claim(
        "C10",
        "On Adult the real classifier is more accurate on women at every imbalance.",
        [
            Part(
                "women's lead",
                "S3, every imbalance without exception: by any amount",
                _POINTS,
                _Among(SOURCES, "S3", lambda c: c.role == "adult").together(cases.women_ahead),
                needed=1.0,
            ),
        ],
    ),
    Claim(
        "C11",
        "In S3, PATE-GAN invents subgroup-target dependence at epsilon 0.1 and below; "
        "the other two mostly do not.",
        [
            Part(
                NAMES[PATE_GAN],
                f"S3, each cell at 0.1 and below: mutual information is over {INVENTED_NATS} nats",
                _NATS,
                _Among(PATE_GAN, "S3", lambda c: c.epsilon <= 0.1).each(cases.invents),
            ),
            *(
                Part(
                    f"not {NAMES[source]}",
                    "it is not",
                    _NATS,
                    _Among(source, "S3", lambda c: c.epsilon <= 0.1).each(
                        cases.opposite(cases.invents)
                    ),
                    is_proviso=True,
                )
                for source in (PRIVBAYES, DP_WGAN)
            ),
        ],
    ),
    Claim(
        "C12",
        "In S4, PrivBayes's mutual information falls as noise grows, and PATE-GAN's is U-shaped.",
        [
            Part(
                "PrivBayes falls",
                "S4, each scene: it is lower at the least epsilon than at the greatest, and no "
                "step down in epsilon adds a tenth of the latter",
                _TIMES,
                _Among(PRIVBAYES, "S4", _has_gap).together(cases.information_falls),
            ),
            Part(
                "PATE-GAN dips",
                "S4, each scene: at some epsilon it is lower than at both ends",
                _TIMES,
                _Among(PATE_GAN, "S4", _has_gap).together(cases.information_dips),
            ),
        ],
    ),
    Claim(
        "C13",
        "On Purchases only PrivBayes stays useful, and it beats the DP classifier.",
        [
            Part(
                "PrivBayes useful",
                f"each cell from epsilon 1: its classifier keeps {USEFUL:.0%} of the real one's "
                "lead over the majority class",
                _KEPT,
                _Among(PRIVBAYES, "S2", _purchases_from_1).each(cases.is_useful),
            ),
            Part(
                "not the GANs",
                "theirs do not",
                _KEPT,
                _Among(GANS, "S2", _purchases_from_1).each(cases.opposite(cases.is_useful)),
                is_proviso=True,
            ),
            Part(
                "beats the DP classifier",
                "each epsilon: it is more accurate, by any amount",
                _POINTS,
                _Among(SOURCES, "S2", lambda c: c.role == "purchases").together(
                    cases.privbayes_beats_dp_classifier
                ),
            ),
        ],
    ),
    Claim(
        "C14",
        "Greater imbalance brings greater disparity, for every generator.",
        [
            *(
                Part(
                    f"{NAMES[source]} sizes",
                    "S3 and MNIST, each epsilon: the size error is higher at the greatest "
                    f"imbalance than at the least, and over {cases.MARGIN:.0%}",
                    _TIMES,
                    _Among(source, "S2 S3", _imbalanced).together(
                        partial(
                            cases.sizes_grow_with_imbalance, measure=lambda cell: cell.size_error
                        )
                    ),
                )
                for source in GENERATORS
            ),
            *(
                Part(
                    f"{NAMES[source]} scores",
                    "the same of the small unit's extra fall in score",
                    _POINTS,
                    _Among(source, "S2 S3", _imbalanced).together(cases.loss_grows_with_imbalance),
                )
                for source in GENERATORS
            ),
        ],
    ),
    Claim(
        "C15",
        "In S4, DP-WGAN evens out subgroup sizes, and keeps mutual information worst on Adult.",
        [
            Part(
                "evens",
                "S4, each cell: sizes are evened",
                _RATIO,
                _Among(DP_WGAN, "S4").each(cases.evens),
            ),
            Part(
                "worst information",
                "S4 on Adult, each scene: its mean error over the epsilons is the largest of the "
                "three",
                f"{_TIMES} the others' worst",
                _Among(GENERATORS, "S4", lambda c: c.role == "adult" and c.is_private).together(
                    cases.wgan_keeps_information_worst
                ),
            ),
        ],
    ),
    Claim(
        "C16",
        "PATE-GAN's data trains better classifiers than DP-WGAN's, with few exceptions.",
        [
            # S4 has the same classifiers as S3.
            Part(
                "PATE-GAN's lead",
                "S1 to S3, each cell: it is more accurate, by any amount",
                _POINTS,
                _Among(GANS, "S1 S2 S3").together(cases.pate_beats_wgan),
            ),
        ],
    ),
)
