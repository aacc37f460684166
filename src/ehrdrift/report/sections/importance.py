"""Which features the boosters lean on."""

from collections.abc import Iterator, Sequence

from ehrdrift.report.parts import Answer, Exhibit, TaskResults

HEADING = "What the models lean on"


def answers(task: TaskResults) -> Iterator[Answer]:
    yield from ()


def exhibits(tasks: Sequence[TaskResults]) -> Iterator[Exhibit]:
    for task in tasks:
        for model in task.tables["importance"]["features"].model.unique():
            yield from task.picture(
                "importance",
                f"{model}_summary",
                "Patients are pooled into up to five bands of each feature's value, from the "
                "lowest at the top of its row to the highest, with the missing last. A dot is a "
                "band's median push on the predicted log odds, and its line spans the quartiles. "
                "This describes the model, not the causes of the outcome.",
            )
            yield from task.picture(
                "importance",
                f"{model}_features",
                "A step after the training window may be a change in patients, or in how the data "
                "is recorded. Steady features do not rule out decay.",
            )
