"""Names that tell systems and conditions apart by as few of their settings as it takes."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from semcomm.errors import require
from semcomm.reports.names import phrase
from semcomm.reports.run import Flat, Run, is_of_layer

# A link's name always has these settings, unless they have the values given here.
FEATURES = {"prior": "ngram", "phy": "ideal", "phy.qam": "", "harq.rounds": "1"}
FEATURES |= {"phy.feedback": "none"}
# The order in which settings are tried as the difference between two systems.
ORDER = ("symbols_per_word", "model", "prior", "phy", "harq", "estimator", "trained", "train")
# Where these differ from their defaults, they decide a system's colour and dash.
STYLED = ("model", "prior", "phy", "harq", "symbols_per_word")


class System(NamedTuple):
    name: str
    traits: frozenset[str]  # as key=value. Its colour and dash follow from them


def _rank(key: str, swept: set[str]) -> tuple[bool, bool, bool, int]:
    top = key.partition(".")[0]
    is_choice = "." not in key.removeprefix("trained.")
    place = ORDER.index(top) if top in ORDER else len(ORDER)
    return key.endswith((".code", "._target_")), not is_choice, key not in swept, place


def distinguishing(
    settings: Sequence[Flat], given: Sequence[Hashable], swept: set[str]
) -> list[Flat]:
    """For each, the settings that set it apart from the others with the same `given` value.

    A setting that only follows from one before it is left out.

    >>> settings = [{"a": "1", "b": "1"}, {"a": "2", "b": "2"}, {"a": "3"}]
    >>> distinguishing(settings, ["x", "x", "y"], set())
    [{'a': '1'}, {'a': '2'}, {}]
    """
    groups = defaultdict(list)
    for number, value in enumerate(given):
        groups[value].append(number)
    found: list[Flat] = [{} for _ in settings]
    for members in groups.values():
        keys = dict.fromkeys(key for number in members for key in settings[number])
        marks: list[tuple] = [() for _ in members]
        for key in sorted(keys, key=lambda key: _rank(key, swept)):
            values = [settings[number].get(key, "") for number in members]
            finer = [(*mark, value) for mark, value in zip(marks, values, strict=True)]
            if len(set(finer)) > len(set(marks)):
                marks = finer
                for number, value in zip(members, values, strict=True):
                    found[number] |= {key: value} if value else {}
    return found


def _phrases(settings: Flat) -> list[str]:
    return [phrase(key, value) for key, value in settings.items()]


def _swept(runs: list[Run]) -> set[str]:
    return {key for run in runs for key in run.swept}


def _unique(names: list[str], settings: list[Flat]) -> list[str]:
    """Different settings may give the same words, as `model.size` and `train.size` do."""
    more = distinguishing(settings, names, set())
    return [
        ", ".join([name, *(f"{key}={value}" for key, value in extra.items())])
        for name, extra in zip(names, more, strict=True)
    ]


def _shortest_names(settings: list[Flat], always: Sequence[str], swept: set[str]) -> list[str]:
    """The keys `always`, and as many others as tell the settings apart."""
    heads = [{key: own[key] for key in always if key in own} for own in settings]
    details = distinguishing(settings, [tuple(head.items()) for head in heads], swept)
    return [", ".join(_phrases(h | d)) for h, d in zip(heads, details, strict=True)]


def name_conditions(runs: list[Run], without: str = "") -> list[str]:
    settings = [{k: v for k, v in run.condition.items() if k != without} for run in runs]
    has_corpora = len({own.get("corpus") for own in settings}) > 1
    always = ["channel", "data", *["corpus"] * has_corpora]
    return _unique(_shortest_names(settings, always, _swept(runs)), settings)


def _by_channel_code(settings: Flat) -> Flat:
    """Two links are named for LDPC, but may use another code.

    >>> _by_channel_code({"model": "lm_ldpc", "model.code": "turbo"})["model"]
    'lm_turbo'
    """
    if settings.get("model") in ("huffman_ldpc", "lm_ldpc") and "model.code" in settings:
        return settings | {"model": settings["model"].replace("ldpc", settings["model.code"])}
    return settings


def _head(run: Run, settings: Flat) -> tuple[Flat, Flat]:
    """What a system's name always has: its parts, and its `FEATURES`."""
    is_link = run.kind in ("text", "send")
    chosen = {k: settings[k] for k in ("model", "estimator")[: 2 - is_link] if k in settings}
    return chosen, {
        k: settings[k] for k, plain in FEATURES.items() if settings.get(k, plain) != plain
    }


def _traits(run: Run, settings: Flat, shown: Flat) -> frozenset[str]:
    plain = run.defaults | FEATURES | {"estimator": "none", "phy": ""}
    return frozenset(
        f"{key}={value}"
        for key, value in settings.items()
        if value != plain.get(key)
        and (key in shown or key == "estimator" or key.partition(".")[0] in STYLED)
        and (key in shown or not key.endswith((".code", ".file")))  # an edit keeps the style
    )


def aliases(run: Run) -> list[str]:
    """What a user may call a run's system by, the most specific first."""
    path = run.folder.path
    link = run.swept.get("run", "")
    chosen = [run.settings.get(key, "") for key in ("model", "estimator")]
    found = [str(path), path.resolve().name, link, link.rpartition("/")[2]]
    found += re.findall(r"[/,]case=([^,/]+)", link)
    return list(filter(None, [*found, run.swept.get("case"), *chosen, run.source.name]))


def name_systems(
    runs: list[Run], labels: Mapping[str, str], without: Callable[[str], bool] = lambda key: False
) -> list[System]:
    """For each run. `without` says which settings a figure has on an axis.

    A label takes the place of the whole name. Where it serves several systems under one
    condition, the settings that tell them apart follow it.
    """
    whole = (_by_channel_code(run.system) for run in runs)
    settings = [{k: v for k, v in own.items() if not without(k)} for own in whole]
    heads = [_head(run, own) for run, own in zip(runs, settings, strict=True)]
    details = distinguishing(settings, [tuple((c | f).items()) for c, f in heads], _swept(runs))
    shown = [c | f | d for (c, f), d in zip(heads, details, strict=True)]
    names = _unique([", ".join(_phrases(own)) for own in shown], settings)
    given: dict[str, str] = {}
    for name, run in zip(names, runs, strict=True):
        for alias in (alias for alias in (name, *aliases(run)) if alias in labels):
            given.setdefault(name, labels[alias])
    labelled = [given.get(name, name) for name in names]
    places = zip(labelled, name_conditions(runs), strict=True)
    clashes = defaultdict(set)
    for (label, condition), name in zip(places, names, strict=True):
        clashes[label, condition].add(name)
    shared = {label for (label, _), found in clashes.items() if len(found) > 1}
    systems = []
    for run, own, parts, name, label in zip(runs, settings, shown, names, labelled, strict=True):
        if label in shared and name in given:
            others = [s for s, text in zip(shown, labelled, strict=True) if text == label]
            apart = {k: v for k, v in parts.items() if any(s.get(k) != v for s in others)}
            label = ", ".join([label, *_phrases(apart)])
        systems.append(System(label, _traits(run, own, parts)))
    return systems


def name_layers(runs: list[Run], labels: Mapping[str, str]) -> list[str]:
    """Each run's layer, by its case's label or by its settings. The ideal one has no name."""
    layers = [
        {k: v for k, v in run.settings.items() if is_of_layer(k) and v != run.defaults.get(k)}
        for run in runs
    ]
    names = _shortest_names(layers, ("phy", "phy.qam", "phy.feedback"), set())
    return [
        "" if layer == {"phy": "ideal"} else labels.get(run.swept.get("case", ""), name)
        for run, layer, name in zip(runs, layers, names, strict=True)
    ]


def require_known(key: str, name: str, runs: list[Run], names: list[str]) -> None:
    known = {*names, *(alias for run in runs for alias in aliases(run))}
    require(
        name in known,
        f"{key}: no system is called {name}; give a model, a case, a run's folder, or one of: "
        + "; ".join(dict.fromkeys(names)),
    )
