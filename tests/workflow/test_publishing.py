"""The results in `output` are replaced all at once, and no file of the user's is among them."""

import json
import shutil

import pytest

from ehrdrift.errors import StudyError
from ehrdrift.plan import publishing
from ehrdrift.plan.plan import Plan
from ehrdrift.scratch import deliver
from ehrdrift.study.reading import validate_study
from studies import SCRIPTS


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"


def stored(output, seed, figures=("roc.png",)):
    """A plan whose results are all in `_steps`. Each file holds the seed."""
    study = {"data": {"format": "simulated"}, "tasks": {"t": {"outcome": "death"}}}
    study |= {"analyses": ["decay"], "seed": seed, "output": output}
    graph = Plan(validate_study(study), SCRIPTS).graph
    for step in graph.results:
        drafts = {output / path: output.with_name(name) for name, path in step.outputs.items()}
        for draft in drafts.values():
            if draft.name == "folder":
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
            names = figures if step.rule == "figures" else ["truth.json"]
            for file in [draft / name for name in names] if draft.is_dir() else [draft]:
                file.write_text(json.dumps({"seed": seed}))
        deliver(step.receipt, drafts)
    return graph


def seeds(output):
    files = [*output.glob("t/**/*.*"), *output.glob("figures/**/*.*"), *output.glob("*.[hj]*")]
    return {file.name: json.loads(file.read_text())["seed"] for file in files}


def test_a_disk_that_fills_while_copying_leaves_the_old_results(output, monkeypatch):
    publishing.publish(stored(output, 1))
    before, graph, write = seeds(output), stored(output, 2), publishing._write

    def fill(draft, source, is_private):
        write(draft, source, is_private)
        if source.name == "summary.json":
            raise OSError("No space left on device")

    monkeypatch.setattr(publishing, "_write", fill)
    with pytest.raises(OSError, match="No space"):
        publishing.publish(graph)
    assert seeds(output) == before


def test_no_moment_has_an_old_table_beside_a_new_one(output, monkeypatch):
    publishing.publish(stored(output, 1, figures=["roc.png", "gone.png"]))
    graph, replace, moments = stored(output, 2), type(output).replace, []

    def watched(draft, path):
        tables = (*output.glob("t/**/[!.]*.*"), *output.glob("figures/**/*.png"))
        moments.append({table.read_text() for table in tables})
        return replace(draft, path)

    monkeypatch.setattr(type(output), "replace", watched)
    publishing.publish(graph)
    assert max(map(len, moments)) == 1
    assert set(seeds(output).values()) == {2}
    assert publishing.is_current(graph)


def test_a_new_figure_does_not_replace_the_users_own(output):
    publishing.publish(stored(output, 1))
    (output / "figures/t/decay/mine.png").write_text('{"seed": 0}')
    before = seeds(output)
    with pytest.raises(StudyError, match=r"would replace .*mine\.png"):
        publishing.publish(stored(output, 2, figures=["mine.png"]))
    assert seeds(output) == before


def test_results_whose_lists_are_lost_are_still_replaced(output):
    publishing.publish(stored(output, 1))
    for record in output.glob(".versions/**/published.json"):
        record.unlink()
    publishing.publish(stored(output, 2))
    assert set(seeds(output).values()) == {2}


def test_a_run_that_stops_early_publishes_only_where_no_report_is_left(output):
    publishing.publish(stored(output, 1))
    graph = stored(output, 2)
    graph.results[-1].receipt.unlink()
    publishing.publish(graph)
    assert set(seeds(output).values()) == {1}
    for file in (graph.layout.page, graph.layout.summary):
        file.unlink()
    publishing.publish(graph)
    assert set(seeds(output).values()) == {2}
