"""Vitals, lab results and pure noise: numbers that follow one system each, or none."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.charts import Block
from ehrdrift.sources.simulated.clock import Floats
from ehrdrift.sources.simulated.contacts import Place
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.severity import System


class Measure(NamedTuple):
    """A log-normal quantity, rounded and capped as a device would report it."""

    name: str
    description: str
    unit: str
    median: float
    log_sd: float
    system: System
    correlation: float
    decimals: int = 0
    taken: float = 1.0
    """The chance that a panel includes it."""
    ceiling: float = np.inf

    def reading(self, score: Floats) -> Floats:
        """The value that lies `score` standard deviations above the median."""
        value: Floats = np.minimum(self.median * np.exp(self.log_sd * score), self.ceiling)
        return value.round(self.decimals)


@dataclass(frozen=True)
class Panel:
    group: str
    prefix: str
    chance: dict[Place, float]
    """That a contact in each place includes the panel."""
    measures: tuple[Measure, ...]


CIRCULATION, BREATHING, INFECTION = System.CIRCULATION, System.BREATHING, System.INFECTION
KIDNEY, LIVER = System.KIDNEY, System.LIVER

VITALS = Panel(
    "vitals",
    "VITAL//",
    {Place.CLINIC: 0.05, Place.EMERGENCY: 1.0, Place.WARD: 0.6},
    (
        Measure("heart_rate", "Heart rate", "/min", 86, 0.19, CIRCULATION, 0.7),
        Measure("respiratory_rate", "Respiratory rate", "/min", 18, 0.2, BREATHING, 0.8),
        Measure("temperature", "Temperature", "degC", 37.1, 0.018, INFECTION, 0.7, 1),
        Measure("sbp", "Systolic blood pressure", "mmHg", 128, 0.15, CIRCULATION, -0.85),
        Measure("dbp", "Diastolic blood pressure", "mmHg", 70, 0.14, CIRCULATION, -0.8),
        Measure("spo2", "Oxygen saturation", "%", 96, 0.028, BREATHING, -0.8, ceiling=100),
        Measure(
            "gcs", "Glasgow coma scale", "", 17, 0.16, CIRCULATION, -0.5, taken=0.6, ceiling=15
        ),
        Measure("weight", "Weight", "kg", 77, 0.22, KIDNEY, 0.1, 1, taken=0.4),
    ),
)
LABS = Panel(
    "labs",
    "LAB//",
    {Place.CLINIC: 0.04, Place.EMERGENCY: 1.0, Place.WARD: 0.3},
    (
        Measure("creatinine", "Creatinine", "mg/dL", 1.0, 0.45, KIDNEY, 0.97, 2),
        Measure("bun", "Urea nitrogen", "mg/dL", 18, 0.5, KIDNEY, 0.4, taken=0.7),
        Measure("sodium", "Sodium", "mmol/L", 138, 0.028, LIVER, -0.3, taken=0.9),
        Measure("potassium", "Potassium", "mmol/L", 4.1, 0.12, KIDNEY, 0.2, 1, taken=0.9),
        Measure("chloride", "Chloride", "mmol/L", 102, 0.045, KIDNEY, 0.1, taken=0.5),
        Measure("bicarbonate", "Bicarbonate", "mmol/L", 24, 0.15, CIRCULATION, -0.3, taken=0.5),
        Measure("glucose", "Glucose", "mg/dL", 120, 0.3, INFECTION, 0.2, taken=0.6),
        Measure("calcium", "Calcium", "mg/dL", 9.0, 0.07, KIDNEY, -0.1, 1, taken=0.3),
        Measure("wbc", "White blood cells", "K/uL", 8.8, 0.42, INFECTION, 0.8, 1, taken=0.95),
        Measure("hemoglobin", "Hemoglobin", "g/dL", 12, 0.16, CIRCULATION, -0.3, 1, taken=0.9),
        Measure("platelets", "Platelets", "K/uL", 220, 0.4, LIVER, -0.5, taken=0.9),
        Measure("lymphocytes", "Lymphocytes", "%", 16, 0.5, INFECTION, -0.5, 1, 0.3, 90),
        Measure("bands", "Band neutrophils", "%", 2, 0.9, INFECTION, 0.6, 0, 0.1, 70),
        Measure("crp", "C-reactive protein", "mg/L", 20, 1.0, INFECTION, 0.7, 1, 0.2, 500),
        Measure("bilirubin", "Bilirubin", "mg/dL", 0.6, 0.7, LIVER, 0.85, 2, taken=0.6),
        Measure("alt", "Alanine aminotransferase", "U/L", 26, 0.7, LIVER, 0.6, taken=0.35),
        Measure("ast", "Aspartate aminotransferase", "U/L", 30, 0.7, LIVER, 0.6, taken=0.35),
        Measure("albumin", "Albumin", "g/dL", 3.6, 0.14, LIVER, -0.5, 1, taken=0.3),
        Measure("inr", "International normalised ratio", "", 1.2, 0.18, LIVER, 0.6, 1, taken=0.3),
        Measure("lactate", "Lactate", "mmol/L", 1.5, 0.5, CIRCULATION, 0.7, 1, taken=0.45),
        Measure("troponin", "Troponin I", "ng/mL", 0.03, 1.0, CIRCULATION, 0.5, 3, taken=0.2),
        Measure("ph", "Arterial pH", "", 7.39, 0.009, BREATHING, -0.5, 2, taken=0.12),
        Measure("pao2", "Arterial oxygen", "mmHg", 85, 0.25, BREATHING, -0.7, taken=0.12),
        Measure("paco2", "Arterial carbon dioxide", "mmHg", 41, 0.2, BREATHING, 0.5, taken=0.12),
    ),
)
NOISE = Panel(
    "noise",
    "NOISE//",
    {Place.EMERGENCY: 1.0},
    tuple(Measure(str(n), f"Noise {n}", "", 100, 0.2, CIRCULATION, 0.0, 1) for n in (1, 2, 3)),
)


class Measurements:
    def __init__(self, panel: Panel, book: Codebook) -> None:
        self.panel = panel
        self.codes = [
            book.enter(
                [(panel.prefix + measure.name, measure.description)], panel.group, measure.unit
            )[0]
            for measure in panel.measures
        ]

    def record(self, block: Block, rng: Generator) -> Iterator[Events]:
        for place, chance in self.panel.chance.items():
            contacts = block.contacts[place]
            contacts = contacts.take(rng.random(len(contacts)) < chance)
            time = contacts.moments(np.arange(len(contacts)), rng)
            for measure, code in zip(self.panel.measures, self.codes, strict=True):
                rows = np.flatnonzero(rng.random(len(contacts)) < measure.taken)
                score = measure.correlation * contacts.severity[rows, measure.system]
                score += np.sqrt(1 - measure.correlation**2) * rng.standard_normal(len(rows))
                yield Events.of(
                    contacts.patient[rows],
                    time[rows],
                    np.full(len(rows), code),
                    measure.reading(score),
                )
