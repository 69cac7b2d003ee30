"""Which participants may have answered carelessly. They are flagged, and only the user leaves anyone out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median
from typing import Any

import numpy as np

from roomread.errors import InputError, unknown
from roomread.io.values import KnownIds, find_id
from roomread.lab.study.answers import Participant
from roomread.tasks.emotion.dialogues import Rating
from roomread.tasks.emotion.rating_scales import ScaleRating

# A flag compares someone with the median participant, which needs this many participants and answers.
_LEAST_PARTICIPANTS, _LEAST_ANSWERS = 5, 10
_UNFINISHED_SHARE, _FAST_SHARE, _SAME_SHARE, _AGREEING_SHARE = 0.8, 1 / 3, 0.8, 0.5
_OUTLYING_DEVIATIONS = 3 * 1.4826  # in median absolute deviations, scaled to match standard deviations

Rows = list[dict[str, Any]]


def screen(people: Mapping[str, Participant], ratings: Sequence[Rating], on_scales: Sequence[ScaleRating]) -> Rows:
    chosen: dict[str, dict[tuple[str, int, str], list[Rating]]] = defaultdict(lambda: defaultdict(list))
    for rating in ratings:
        chosen[rating.rater][rating.dialogue, rating.utterance, rating.task].append(rating)
    numbers: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for each in on_scales:
        numbers[each.rater].append((each.scale, each.value))
    answered = {name: len(chosen[name]) if ratings else len(numbers[name]) for name in people}
    agreement, usual = (
        _agreement_with_the_rest(chosen),
        median(filter(None, [*answered.values()]) if any(answered.values()) else [1]),
    )
    rows: Rows = []
    for name, person in people.items():
        answers = [frozenset((each.emotion, each.weight) for each in own) for own in chosen[name].values()]
        same = [_share_alike(answers), _share_alike([value for _, value in numbers[name]])]
        row = {"participant": name, "answers": answered[name], "completion": round(min(1, answered[name] / usual), 3)}
        row |= {"seconds": person.seconds and round(person.seconds, 1)}
        row |= {"checks_passed": sum(person.checks), "checks": len(person.checks)}
        rows.append({**row, "same_answer": max(filter(None, same), default=None), "agreement": agreement.get(name)})
    typical = {
        name: _centre([row[name] for row in rows if row[name] is not None])
        for name in ("seconds", "same_answer", "agreement")
    }
    return [{**row, "flags": "; ".join(_flags(row, people[row["participant"]], typical))} for row in rows]


def exclusions(
    named: Sequence[str], marked: Mapping[str, str], people: Mapping[str, Participant], flags: Mapping[str, str]
) -> dict[str, str]:
    """Who is left out, and why. `named` are from `--exclude`, as ID or ID=REASON; `marked` is the workbook's column."""
    reasons = dict(marked)
    aliases = {alias: name for name, person in people.items() for alias in person.aliases} | {n: n for n in people}
    known = KnownIds(aliases)
    for written in named:
        names, _, reason = written.partition("=")
        for name in (each.strip() for each in ([names] if names in aliases else names.split(",")) if each.strip()):
            reasons |= dict.fromkeys(_meant(name, known, aliases, flags), reason.strip())
    is_bare = ("", "x", "yes", "y", "1", "true", "exclude", "是")
    return {
        name: (flags.get(name) or "the researcher's decision") if reason.casefold() in is_bare else reason
        for name, reason in reasons.items()
        if name in people
    }


def _meant(name: str, known: KnownIds, aliases: Mapping[str, str], flags: Mapping[str, str]) -> Collection[str]:
    if name == "flagged" and name not in aliases:
        return [each for each, own in flags.items() if own]
    try:
        found = find_id(name, known)
    except ValueError as error:
        raise InputError(f"--exclude {name}: {error}.") from None
    if found is None:
        raise InputError(f"--exclude: {unknown('participant', name, list(dict.fromkeys(aliases.values()))[:300])}")
    return [aliases[found]]


def _share_alike(answers: Sequence[object]) -> float | None:
    return round(max(Counter(answers).values()) / len(answers), 3) if len(answers) >= _LEAST_ANSWERS else None


def _centre(values: Sequence[float]) -> tuple[float, float] | None:
    """The median, and the median absolute deviation from it."""
    if len(values) < _LEAST_PARTICIPANTS:
        return None
    return (middle := median(values)), median(abs(value - middle) for value in values)


def _flags(row: Mapping[str, Any], person: Participant, typical: Mapping[str, tuple[float, float] | None]) -> list[str]:
    flags = []
    if person.is_unfinished or row["completion"] < _UNFINISHED_SHARE:
        flags.append("did not finish")
    elif (time := typical["seconds"]) and row["seconds"] and row["seconds"] < _FAST_SHARE * time[0]:
        flags.append("very fast")
    if failed := row["checks"] - row["checks_passed"]:
        flags.append(f"failed {failed} of {row['checks']} attention checks")
    if (row["same_answer"] or 0) >= _SAME_SHARE and (typical["same_answer"] or (0,))[0] < _SAME_SHARE:
        flags.append("straight-lining")
    if (usual := typical["agreement"]) and row["agreement"] is not None:
        is_low = row["agreement"] < min(_AGREEING_SHARE * usual[0], usual[0] - _OUTLYING_DEVIATIONS * usual[1])
        if is_low and row["answers"] >= _LEAST_ANSWERS:
            flags.append("low agreement with the rest")
    return [*flags, "marked as spam"] if person.is_spam else flags


def _agreement_with_the_rest(chosen: Mapping[str, Mapping[tuple[str, int, str], Sequence[Rating]]]) -> dict[str, float]:
    """Pearson's r between someone's shares and the mean of the others', over all utterances and chosen emotions."""
    units: dict[tuple[str, int, str], int] = {}
    labels: dict[str, int] = {}
    cells = {
        name: np.array(
            [
                (units.setdefault(unit, len(units)), labels.setdefault(each.emotion, len(labels)), each.weight)
                for unit, ratings in own.items()
                for each in ratings
            ]
        )
        for name, own in chosen.items()
        if own
    }

    def shares(own: Any) -> tuple[Any, Any]:
        rows, at = np.unique(own[:, 0].astype(int), return_inverse=True)
        weights = np.zeros((len(rows), len(labels)))
        np.add.at(weights, (at, own[:, 1].astype(int)), own[:, 2])
        return rows, weights / weights.sum(1, keepdims=True)

    totals, found = np.zeros((len(units), len(labels))), {}
    for rows, own in map(shares, cells.values()):
        totals[rows] += own
    for name, (rows, own) in zip(cells, map(shares, cells.values()), strict=True):
        others = totals[rows] - own
        shared = (raters := others.sum(1, keepdims=True))[:, 0] > 0.5
        x, y = own[shared].ravel(), (others[shared] / raters[shared]).ravel()
        if shared.sum() > 1 and np.ptp(x) > 1e-9 and np.ptp(y) > 1e-9:
            found[name] = round(float(np.corrcoef(x, y)[0, 1]), 3)
    return found
