"""A batch for each network that is searched, and then one for each experiment."""

from typing import Any, NamedTuple

from ehrdrift.analyses.batches import Batch, FitCount, fixed
from ehrdrift.study.adaptation import Adaptation
from ehrdrift.study.study import Study

TABLES = ("comparison", "metrics", "shift", "search", "sweep", "risks", "errors")
NETWORK = "adaptation"
FITS = "ehrdrift.analyses.adaptation.fits"


class Arm(NamedTuple):
    """One of the ways of training that are compared."""

    setting: str
    algorithm: str
    unlabelled: int = 0

    @property
    def batch(self) -> str:
        return "-".join(map(str, self))


POOLED = Arm("generalisation", "erm")
OLDEST, IN_PERIOD = Arm("baseline", "oldest"), Arm("baseline", "in_period")


def robust_arms(settings: Adaptation) -> dict[Arm, tuple[float, ...]]:
    """Each with the penalties to choose from."""
    arms = {Arm("generalisation", name): own for name, own in settings.generalisation.items()}
    for name, own in settings.adaptation.items():
        arms |= {Arm("adaptation", name, count): own for count in sorted(settings.unlabelled)}
    return arms


def models(study: Study) -> list[str]:
    return [NETWORK]


def batches(study: Study, task: str, model: str) -> list[Batch]:
    settings = study.analyses.adaptation
    assert settings
    blocks = [f"groups.{name}" for name in settings.network.groups_among(study.groups)]
    target, seeds = {"target": settings.target}, settings.seeds
    search = tuple(
        Batch(f"search-{n}", f"{FITS}:run_candidate", blocks, target, model=each, fits=fixed(1))
        for n, each in enumerate(settings.candidates(study.seed))
    )

    def experiment(arm: Arm, function: str, fits: FitCount, /, **own: Any) -> Batch:
        run, given = f"{FITS}:{function}", target | {"seeds": seeds} | own
        return Batch(arm.batch, run, blocks, given, search, settings.network, fits=fits)

    return [
        *search,
        experiment(OLDEST, "run_oldest", fixed(seeds)),
        experiment(IN_PERIOD, "run_in_period", lambda later: seeds * later),
        *(
            # The first seed tries every penalty, and the others take the best.
            experiment(
                arm, "run_arm", fixed(len(penalties) + seeds - 1), arm=arm, penalties=penalties
            )
            for arm, penalties in ({POOLED: (0.0,)} | robust_arms(settings)).items()
        ),
    ]


def arguments(study: Study) -> dict[str, Any]:
    settings = study.analyses.adaptation
    assert settings
    arms = list(robust_arms(settings))
    return {"arms": arms, "metrics": settings.metrics, "target": settings.target}
