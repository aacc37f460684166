"""Write the hospital as a MEDS 0.4 folder."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ehrdrift.sources.simulated.clock import NEVER, STATIC, Ints, in_order
from ehrdrift.sources.simulated.events import Codebook, Events

SCHEMA = pa.schema(
    {
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
        "unit": pa.string(),
        "end_time": pa.timestamp("us"),
    }
)
ROW_GROUP = 250_000
# The changes of unit that real laboratories make. Any other gets an invented name.
CONVERTED_UNITS = {
    ("LAB//creatinine", "88.4"): "umol/L",
    ("LAB//bilirubin", "17.1"): "umol/L",
    ("LAB//lactate", "9.01"): "mg/dL",
}


def _timestamps(time: Ints, absent: int) -> pa.Array:
    return pa.array(time * 1_000_000, pa.timestamp("us"), mask=time == absent)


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
        # Ties keep the order of recording.
        order = np.argsort(in_order(events.patient, events.time), kind="stable")
        path = self.folder / "data" / f"simulated-{file_number:05d}.parquet"
        repetitive = ["subject_id", "code", "numeric_value", "unit"]
        with pq.ParquetWriter(path, SCHEMA, use_dictionary=repetitive) as writer:
            for first in range(0, len(order), ROW_GROUP):
                rows = events.take(order[first : first + ROW_GROUP])
                columns = [
                    first_subject + rows.patient,
                    _timestamps(rows.time, absent=STATIC),
                    self.codes.take(rows.code),
                    pa.array(rows.value, mask=np.isnan(rows.value)),
                    self._units(rows),
                    _timestamps(rows.end, absent=NEVER),
                ]
                writer.write_table(pa.table(columns, schema=SCHEMA))

    def _units(self, events: Events) -> pa.Array:
        names, number = list(self.book.units), events.code.copy()
        rescaled = events.scale != 1
        for code in np.unique(events.code[rescaled]):
            for scale in np.unique(events.scale[rescaled]):
                number[(events.code == code) & (events.scale == scale)] = len(names)
                conversion = self.book.codes[code], f"{scale:g}"
                names.append(CONVERTED_UNITS.get(conversion, f"{names[code]}/{scale:g}"))
        return pa.array(names, pa.string()).take(number)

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
