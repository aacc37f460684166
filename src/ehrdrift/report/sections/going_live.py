"""A warning that comes before the answers, once clinicians act on a model."""

from collections.abc import Iterator

from ehrdrift.report.parts import Answer, TaskResults


def answers(task: TaskResults) -> Iterator[Answer]:
    if day := task.study.live_from:
        yield Answer(
            "Could this be successful treatment?",
            f"It could. Clinicians have acted on a model since {day}. Outcomes that they prevent "
            "count below as decay, as the model being wrong and as false alerts, and can bring "
            "blame on its strongest data. Do not change the model on the periods since then alone.",
            tone="unclear",
            facts={"live_from": day},
        )
