"""Turn comparable records into one ranked table."""

from collections import Counter
from statistics import fmean
from typing import Any

from bench.core.method import Need
from bench.core.settings import spell
from bench.reporting.statistics import estimate, ranks, seed_means, tukey_margins
from bench.reporting.tables import Row, Table, grouped, is_shared, metric_scores
from bench.store.keys import content_key
from bench.store.record import METRICS, Record


def build_table(records: list[Record], baseline: str, tested_on: str = "") -> Table:
    # A run that was scored again on more targets is still one run.
    oldest_first = sorted(records, key=lambda record: record.created)
    records = list({(each.strategy, each.pretraining.key, each.seed): each for each in oldest_first}.values())
    families = {record.pretraining.key: record.pretraining.family for record in records if record.pretraining.family}
    groups = grouped(records, lambda record: (record.strategy, families.get(key := record.pretraining.key, key)))
    seeds = _ranked_seeds([{record.seed for record in group} for group in groups.values() if not _unfit(group)])
    rows = [_row(group, identity, seeds) for identity, group in groups.items()]

    # An edited recipe or a new version of a method gives another pretraining under the same name.
    names = Counter(row.label for row in rows)
    for row in [row for row in rows if names[row.label] > 1]:
        row.variant = f"{row.variant} weights {row.identity[1][:6]}".strip()
    rows.sort(key=lambda row: (not row.rank, -(row.miou or 0), row.label))

    named = [row for row in rows if row.label == baseline] or [row for row in rows if row.strategy == baseline]
    reference = named[0] if len(named) == 1 else None
    _compare(rows, reference)
    first = records[0]
    other = first.also_tested[tested_on] if tested_on else None
    return Table(
        target=first.target,
        scene=first.dataset.scene,
        tested_on=tested_on,
        test_frames=other.frames if other else len(first.test_frames),
        frames=first.dataset.frames,
        expected_frames=first.dataset.expected_frames,
        labelled=len(first.labelled_frames),
        validation=len(first.validation_frames),
        split=first.split,
        propagate=first.propagate,
        choose=first.choose,
        preset=first.preset,
        model=first.settings["model"],
        changes=spell({key: value for key, value in first.changes.items() if is_shared(key) and key != "model"}),
        baseline=reference.label if reference else "",
        comparison_key=content_key(first.comparison_key, other.fingerprint) if other else first.comparison_key,
        last_run=oldest_first[-1].created,
        rows=rows,
        example=first,
    )


def _unfit(records: list[Record]) -> list[str]:
    """Why the row cannot be ranked, whatever its seeds."""
    notes = [f"seed {record.seed} {record.status}" for record in records if not record.metrics]
    if Need.TRUE_LABELS in records[0].pretraining.consumed:
        notes.append("upper bound")
    return list(dict.fromkeys(notes))


def _ranked_seeds(rows: list[set[int]]) -> set[int]:
    """Label subsets can differ by more than strategies do, so ranked rows share theirs.

    Of the sets that some row has, or that all have, take the one whose rows say most about the error.
    """
    distinct = Counter(map(frozenset, rows))

    def merit(seeds: frozenset[int]) -> tuple[int, int, int, list[int]]:
        whole = sum(count for own, count in distinct.items() if own >= seeds)
        return (whole - 1) * max(0, len(seeds) - 1), len(seeds), whole, [-seed for seed in sorted(seeds)]

    return set(max([*distinct, frozenset.intersection(*distinct)], key=merit)) if rows else set()


def _row(records: list[Record], identity: tuple[str, str], seeds: set[int]) -> Row:
    records = sorted(records, key=lambda record: (record.seed, record.pretraining.seed or 0))
    first, own, notes = records[0], {record.seed for record in records}, _unfit(records)
    if seeds - own:
        notes.append(f"lacks seed {_listed(seeds - own)}")
    ranked = not notes
    if ranked and own - seeds:
        notes.append(f"seed {_listed(own - seeds)} left out")
    used = [record for record in records if record.metrics and (record.seed in seeds or not ranked)]

    scores: dict[str, Any] = {}
    for metric in METRICS if used else ():
        scores[metric], scores[f"{metric}_ci"] = estimate(metric_scores(used, metric))
    costs = {record.pretraining.key: record.pretraining.weights for record in records if record.pretraining.weights}
    pretraining_seeds = sorted({seed for record in records if (seed := record.pretraining.seed) is not None})
    changes = {key: value for key, value in first.changes.items() if not is_shared(key)}
    if len(pretraining_seeds) > 1:
        changes.pop("pretrain.seed", None)
    used_seeds = tuple(dict.fromkeys(record.seed for record in used))
    return Row(
        rank=1 if ranked else None,
        strategy=first.strategy,
        variant=spell(changes),
        **scores,
        n=len(used_seeds),
        pretraining_crops=max((cost.crops for cost in costs.values()), default=0),
        pretraining_seconds=fmean([cost.seconds for cost in costs.values()] or [0]),
        seeds=used_seeds,
        pretraining_seeds=tuple(pretraining_seeds),
        consumed=first.pretraining.consumed,
        pretrained=first.pretraining.weights.parts if first.pretraining.weights else (),
        note="; ".join(notes),
        runs=tuple(record.id for record in records),
        records=used,
        identity=identity,
    )


def _compare(rows: list[Row], baseline: Row | None) -> None:
    """Fill in ranks and gains. The ranked rows come first."""
    ranked = [row for row in rows if row.rank]
    margins = tukey_margins([metric_scores(row.records) for row in ranked])
    for row, rank in zip(ranked, ranks([row.miou or 0 for row in ranked], margins), strict=True):
        row.rank = rank
    if baseline is None:
        return
    reference, place = seed_means(metric_scores(baseline.records)), [row is baseline for row in rows].index(True)
    for index, row in enumerate(rows):
        own = seed_means(metric_scores(row.records))
        if row is not baseline and (paired := [own[seed] - reference[seed] for seed in own if seed in reference]):
            row.gain = fmean(paired)
            row.gain_ci = float(margins[index, place]) if margins is not None and row.rank and baseline.rank else None


def _listed(seeds: set[int]) -> str:
    return ", ".join(map(str, sorted(seeds)))
