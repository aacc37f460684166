"""ICU stays and what is charted only there: breathing support, coma scores, urine, infusions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.clock import HOUR, Flags, Floats
from ehrdrift.sources.simulated.events import Codebook, Events
from ehrdrift.sources.simulated.inpatient.course import Course
from ehrdrift.sources.simulated.inpatient.episodes import Strain, by_strain
from ehrdrift.sources.simulated.inpatient.rounds import Rounds
from ehrdrift.sources.simulated.severity import System

ROUND = 4 * HOUR
# Each drug's share of the patients in shock, and its usual rate in µg/kg/min.
VASOACTIVE = {
    "norepinephrine": (0.7, 0.1),
    "epinephrine": (0.1, 0.06),
    "dopamine": (0.1, 7.0),
    "dobutamine": (0.1, 5.0),
}
SHOCK_TREATED = 0.9
BEST_GCS = {"eye": 4, "verbal": 5, "motor": 6}


class IntensiveCare:
    def __init__(self, book: Codebook) -> None:
        self.medical, self.surgical, self.left, self.died = book.enter(
            [
                ("ICU_ADMISSION//MEDICAL", "Admitted to the medical ICU"),
                ("ICU_ADMISSION//SURGICAL", "Admitted to the surgical ICU"),
                ("ICU_DISCHARGE//WARD", "Left the ICU for the ward"),
                ("ICU_DISCHARGE//DIED", "Died in the ICU"),
            ]
        )
        self.ventilated, self.oxygen, self.room_air, self.intubated = book.enter(
            [
                ("CHART//invasive_ventilation", "Invasive ventilation"),
                ("CHART//supplemental_oxygen", "Supplemental oxygen"),
                ("CHART//room_air", "Breathing room air"),
                ("CHART//gcs_intubated", "Glasgow coma scale, verbal: intubated"),
            ]
        )
        self.gcs = book.enter(
            ((f"CHART//gcs_{part}", f"Glasgow coma scale, {part}") for part in BEST_GCS), unit=""
        )
        [self.fio2] = book.enter([("CHART//fio2", "Inspired oxygen")], unit="%")
        [self.urine] = book.enter([("OUTPUT//urine", "Urine output")], unit="mL")
        self.drugs = book.enter(
            ((f"INFUSION//{drug}", f"{drug.capitalize()} infusion") for drug in VASOACTIVE),
            unit="ug/kg/min",
        )

    def record(self, course: Course, rng: Generator) -> Iterator[Events]:
        icu, stays = course.icu, course.stays
        entries, exits = Rounds.once(icu.start, course), Rounds.once(icu.end, course)
        surgical = stays.severity[entries.stay, System.SURGICAL] > 0.6
        yield entries.events(course, np.where(surgical, self.surgical, self.medical))
        died = exits.time == stays.death[exits.stay]
        yield exits.events(course, np.where(died, self.died, self.left))

        rounds = Rounds.every(ROUND, icu.start, icu.end, rng)
        strain = course.strain(rounds.stay, rounds.time)
        ventilated = course.ventilation.holds(rounds.stay, rounds.time)
        yield Rounds.once(course.ventilation.start, course).events(course, self.ventilated)
        yield from self._breathing(course, rounds, strain, ventilated, rng)
        yield from self._coma_scores(course, rounds, strain, ventilated, rng)
        yield self._urine(course, rounds, strain, rng)
        yield self._infusions(course, rounds, strain, rng)

    def _breathing(
        self, course: Course, rounds: Rounds, strain: Floats, ventilated: Flags, rng: Generator
    ) -> Iterator[Events]:
        lungs = course.stays.severity[rounds.stay, System.BREATHING]
        need = rng.normal(strain[:, Strain.HYPOXIA] + 0.15 * lungs, 0.15)
        supported = [ventilated, need > 0.35]
        support = np.select(supported, [self.ventilated, self.oxygen], self.room_air)
        yield rounds.events(course, support)
        fio2 = np.select(supported, [25 + 20 * need, 22 + 12 * need], 21)
        yield rounds.events(course, self.fio2, fio2.clip(21, 100).round())

    def _coma_scores(
        self, course: Course, rounds: Rounds, strain: Floats, ventilated: Flags, rng: Generator
    ) -> Iterator[Events]:
        # Every other round, give or take, since consciousness is scored less often than the rest.
        scored = rng.random(len(rounds)) < 0.5
        drowsiness = strain @ by_strain(organ_failure=0.8, shock=0.3) + ventilated
        for (part, best), code in zip(BEST_GCS.items(), self.gcs, strict=True):
            score = (best - rng.normal(drowsiness, 0.25)).round().clip(1, best)
            untestable = ventilated & (part == "verbal")
            yield rounds.events(course, code, score).take(scored & ~untestable)
        yield rounds.events(course, self.intubated).take(scored & ventilated)

    def _urine(self, course: Course, rounds: Rounds, strain: Floats, rng: Generator) -> Events:
        log_flow = strain @ by_strain(kidney_injury=-0.9, shock=-0.25)
        millilitres = (300 * rng.lognormal(log_flow, 0.3)).round(-1)
        collected = rounds.time >= course.icu.start[rounds.stay] + ROUND
        return rounds.events(course, self.urine, millilitres).take(collected)

    def _infusions(self, course: Course, rounds: Rounds, strain: Floats, rng: Generator) -> Events:
        """The rate is set at each round, and runs until the next or the end of the ICU stay."""
        shares, usual_rates = np.array(list(VASOACTIVE.values())).T
        drug = rng.choice(len(shares), len(course.stays), p=shares)[rounds.stay]
        shock = strain[:, Strain.SHOCK]
        rate = usual_rates[drug] * shock * rng.lognormal(-0.2, 0.2, len(rounds))
        is_last = np.diff(rounds.stay, append=-1) != 0
        end = np.where(is_last, course.icu.end[rounds.stay], np.roll(rounds.time, -1))
        infusions = rounds.events(course, self.drugs[drug], rate.round(3))
        return replace(infusions, end=end).take(shock > SHOCK_TREATED)
