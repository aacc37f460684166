"""A batch for each network that is searched, and then one for each experiment."""

from typing import Any, NamedTuple

from ehrdrift.analyses.batches import Batch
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
    search = tuple(
        Batch(f"search-{n}", f"{FITS}:run_candidate", blocks, {"target": settings.target}, (), each)
        for n, each in enumerate(settings.candidates(study.seed))
    )

    def experiment(arm: Arm, function: str, /, **own: Any) -> Batch:
        shared = {"target": settings.target, "seeds": settings.seeds}
        return Batch(
            arm.batch, f"{FITS}:{function}", blocks, shared | own, search, settings.network
        )

    return [
        *search,
        experiment(OLDEST, "run_oldest"),
        experiment(IN_PERIOD, "run_in_period"),
        *(
            experiment(arm, "run_arm", arm=arm, penalties=penalties)
            for arm, penalties in ({POOLED: (0.0,)} | robust_arms(settings)).items()
        ),
    ]


def arguments(study: Study) -> dict[str, Any]:
    settings = study.analyses.adaptation
    assert settings
    arms = list(robust_arms(settings))
    return {"arms": arms, "metrics": settings.metrics, "target": settings.target}
