"""What really happens within each stay, given its severity, its length and how it ends."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrdrift.sources.simulated.chance import happens, logistic
from ehrdrift.sources.simulated.clock import DAY, HOUR, MINUTE, NEVER, Flags, Floats, Ints, whole
from ehrdrift.sources.simulated.inpatient.episodes import Episode, by_strain
from ehrdrift.sources.simulated.population import Stays
from ehrdrift.sources.simulated.severity import by_system


@dataclass(frozen=True)
class Spell:
    """At most one half-open interval a stay. Both ends are NEVER in a stay without one."""

    start: Ints
    end: Ints

    @classmethod
    def where(cls, present: Flags, start: Ints, end: Ints) -> "Spell":
        return cls(np.where(present, start, NEVER), np.where(present, end, NEVER))

    @property
    def present(self) -> Flags:
        present: Flags = self.start != NEVER
        return present

    def holds(self, stay: Ints, time: Ints) -> Flags:
        return (self.start[stay] <= time) & (time < self.end[stay])


@dataclass(frozen=True)
class Course:
    """Every array has an entry for each stay. A time is NEVER where the thing does not happen."""

    stays: Stays
    icu: Spell
    ventilation: Spell
    infection: Ints
    """When it is noticed, which is many hours after its first signs."""
    false_alarm: Ints
    """When inflammation without an infection is noticed."""
    episodes: tuple[Episode, ...]

    def strain(self, stay: Ints, time: Ints) -> Floats:
        """The level of each strain (columns) at each of the given moments (rows)."""
        levels = np.column_stack([episode.level(stay, time) for episode in self.episodes])
        return levels @ np.stack([episode.shows_as for episode in self.episodes])


def draw_course(stays: Stays, rng: Generator) -> Course:
    dice = _Dice(stays, rng)
    icu = _intensive_care(dice)
    ventilation = _ventilation(icu, dice)
    infection = _infection(icu, dice)
    false_alarm = dice.during_stay(dice.befalls(-1.5, infection=0.5, surgical=0.3), mean_days=3)

    # Inflammation and organ failure are drawn apart, so that Sepsis-1 and Sepsis-3 differ.
    inflamed = _only(dice.befalls(0.0, infection=0.3), infection)
    in_icu = icu.holds(np.arange(len(stays)), infection + 6 * HOUR)
    septic = _only(dice.befalls(-1.2 + 2 * in_icu, circulation=0.4, liver=0.3), infection)
    in_shock = _only(icu.present & dice.befalls(-2.2, circulation=1.0), icu.start)
    short_of_breath = dice.during_stay(dice.befalls(-2.5, breathing=0.8), mean_days=2)
    injury = _kidney_injury(icu, septic, dice)
    dying = _only(stays.died, stays.discharge)

    episodes = (
        dice.episode(infection, (24, 60), inflammation=0.2),
        dice.episode(inflamed, (12, 48), inflammation=0.75),
        dice.episode(septic, (12, 48), shock=0.8, hypoxia=0.3, organ_failure=1),
        dice.episode(false_alarm, (12, 48), inflammation=0.7),
        dice.episode(icu.start, (6, 24), inflammation=0.05, shock=0.25, hypoxia=0.2),
        dice.episode(in_shock, (6, 24), shock=1, organ_failure=0.3),
        dice.episode(ventilation.start, (6, 24), hypoxia=0.8),
        dice.episode(short_of_breath, (6, 24), hypoxia=0.7),
        dice.episode(injury, (24, 72), kidney_injury=1),
        dice.episode(dying, (24, 96), shock=1, hypoxia=0.7, kidney_injury=0.4, organ_failure=1),
    )
    return Course(stays, icu, ventilation, infection, false_alarm, episodes)


def _only(present: Flags, time: Ints) -> Ints:
    return np.where(present, time, NEVER)


@dataclass(frozen=True)
class _Dice:
    """Draws one value for each stay."""

    stays: Stays
    rng: Generator

    def befalls(self, log_odds: float | Floats, **slopes: float) -> Flags:
        return happens(logistic(log_odds + self.stays.severity @ by_system(**slopes)), self.rng)

    def between(self, least: int, most: int) -> Ints:
        return self.rng.integers(least, most, len(self.stays))

    def around(self, median: float, log_sd: float) -> Floats:
        return median * self.rng.lognormal(0, log_sd, len(self.stays))

    def during_stay(self, at_risk: Flags, mean_days: float) -> Ints:
        """A time after admission. A stay that ends first is spared, so long stays suffer more."""
        delay = self.rng.gamma(2, mean_days * DAY / 2, len(self.stays))
        time = self.stays.admission + HOUR + whole(delay)
        return _only(at_risk & (time < self.stays.discharge - 6 * HOUR), time)

    def episode(self, peak: Ints, build_up_hours: tuple[int, int], **strains: float) -> Episode:
        return Episode(
            shows_as=by_strain(**strains),
            peak=peak,
            size=self.around(1, 0.35),
            build_up=HOUR * self.rng.uniform(*build_up_hours, len(self.stays)),
            hold=self.around(DAY, 0.5),
            fade=2.5 * DAY,
        )


def _intensive_care(dice: _Dice) -> Spell:
    stays = dice.stays
    needed = dice.befalls(
        -1.75 + 1.5 * stays.died, circulation=0.5, breathing=0.4, concern=0.3, comorbidity=0.2
    )
    length = stays.discharge - stays.admission
    from_the_ward = dice.befalls(-1.0) * dice.rng.uniform(0, 0.5, len(stays))
    start = stays.admission + dice.between(10 * MINUTE, HOUR) + whole(from_the_ward * length)
    left = stays.discharge - start
    # Survivors spend their last hours on the ward; some of the dying never get back there.
    end = start + whole(np.minimum(dice.around(0.98, 0.5) * np.sqrt(left * DAY), 0.9 * left))
    return Spell.where(needed, start, np.where(stays.died & dice.befalls(0), stays.discharge, end))


def _ventilation(icu: Spell, dice: _Dice) -> Spell:
    on_entry = dice.befalls(-1.6, breathing=0.4, surgical=0.7)
    later = dice.befalls(-2.95, breathing=1.15, circulation=0.3)
    delay = np.where(on_entry, 5 * MINUTE, 3 * HOUR + whole(dice.around(11 * HOUR, 0.8)))
    start = icu.start + delay
    end = np.minimum(start + 6 * HOUR + whole(dice.around(DAY, 0.8)), icu.end)
    return Spell.where((on_entry | later) & (start + 6 * HOUR <= icu.end), start, end)


def _infection(icu: Spell, dice: _Dice) -> Ints:
    """The first of three: one that leads to intensive care, one caught there, or any other."""
    before_entry = np.maximum(icu.start - dice.between(0, 6 * HOUR), dice.stays.admission + HOUR)
    leads_to_icu = icu.present & dice.befalls(-3.4, infection=0.9)
    after_entry = icu.start + 4 * HOUR + whole(dice.around(30 * HOUR, 0.6))
    caught_in_icu = dice.befalls(-3.1, infection=1.2, circulation=0.3)
    candidates = [
        _only(leads_to_icu, before_entry),
        _only(caught_in_icu & (after_entry < icu.end - 2 * HOUR), after_entry),
        dice.during_stay(dice.befalls(-2.3, infection=0.7, frailty=0.2), mean_days=3.5),
    ]
    first: Ints = np.min(candidates, axis=0)
    return first


def _kidney_injury(icu: Spell, septic: Ints, dice: _Dice) -> Ints:
    """When creatinine peaks."""
    at_risk = dice.befalls(-2.9 + 0.7 * icu.present, kidney=0.6, circulation=0.5)
    of_its_own = dice.during_stay(at_risk, mean_days=2.5) + DAY
    of_sepsis = _only(dice.befalls(-0.7), septic + dice.between(DAY, 2 * DAY))
    return np.minimum(np.minimum(of_its_own, of_sepsis), NEVER)
