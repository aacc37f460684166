"""Write the hospital as a MEDS 0.4 folder."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ehrdrift.sources.simulated.clock import STATIC
from ehrdrift.sources.simulated.events import Codebook, Events


class MedsFolder:
    def __init__(self, folder: Path, book: Codebook) -> None:
        self.folder = folder
        self.book = book
        self.codes = pa.array(book.codes, pa.string())
        for part in ("data", "metadata"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        # A larger hospital written here before would leave its last files among the new ones.
        for stale in folder.glob("data/simulated-*.parquet"):
            stale.unlink()

    def write_events(self, events: Events, *, file_number: int, first_subject: int) -> None:
        # One key sorts several times as fast as two. Ties keep the order of recording.
        key = events.patient * (-2 * STATIC) + events.time
        events = events.take(np.argsort(key, kind="stable"))
        table = pa.table(
            {
                "subject_id": first_subject + events.patient,
                "time": pa.array(
                    events.time * 1_000_000, pa.timestamp("us"), mask=events.time == STATIC
                ),
                "code": self.codes.take(events.code),
                "numeric_value": pa.array(events.value, mask=np.isnan(events.value)),
            }
        )
        pq.write_table(
            table,
            self.folder / "data" / f"simulated-{file_number:05d}.parquet",
            row_group_size=250_000,
            use_dictionary=["subject_id", "code", "numeric_value"],
        )

    def write_metadata(self, truth: dict[str, object]) -> None:
        codes = {
            "code": self.codes,
            "description": self.book.descriptions,
            "parent_codes": pa.nulls(len(self.book), pa.list_(pa.string())),
        }
        pq.write_table(pa.table(codes), self.folder / "metadata" / "codes.parquet")
        dataset = {
            "dataset_name": "ehrdrift simulated hospital",
            "etl_name": "ehrdrift",
            "meds_version": "0.4.0",
            "simulated": True,
        }
        for name, content in (("metadata/dataset.json", dataset), ("truth.json", truth)):
            (self.folder / name).write_text(json.dumps(content, indent=2) + "\n")
