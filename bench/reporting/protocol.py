"""A paragraph for a paper's methods section, written from the records."""

from collections.abc import Iterable

from bench.reporting.curves import Series
from bench.reporting.sheets import departures, target_name
from bench.store.record import Record

OPTIMISERS = {"adam": "Adam", "adamw": "AdamW", "lars": "LARS", "sgd": "SGD"}


def protocol_paragraph(series: Series) -> str:
    table = series.tables[0]
    rows = [row for each in series.tables for row in each.rows]
    records = [record for row in rows for record in row.records] or [table.example]
    settings, tuning = table.example.settings, table.example.settings["finetune"]
    loss = f"focal loss (gamma {tuning['focal_gamma']:g})" if tuning["focal_gamma"] else "cross-entropy"
    if tuning["class_weight_power"]:
        loss += f" weighted by class frequency to the power -{tuning['class_weight_power']:g}"
    part = "decoder" if tuning["train"] == "decoder" else "whole model"
    saw_test = _words(row.strategy for row in rows for record in row.records[:1] if record.pretraining.saw_test_images)
    several = _words(f"{row.strategy} ({len(row.pretraining_seeds)})" for row in rows if len(row.pretraining_seeds) > 1)
    steps = f"up to {tuning['steps']}" if table.validation else tuning["steps"]
    seeds = max(row.n for row in rows)

    sentences = [
        f"We compared {_words(row.label for row in rows)} as initialisations of {table.model} on {target_name(table)} "
        f"({table.frames} frames, split '{table.split}').",
        f"We labelled {_words(str(each.labelled) for each in series.tables)} frames and scored "
        f"{_words(str(each.test_frames) for each in series.tables)} "
        + (f"frames of {table.tested_on}, which no stage of training saw." if table.tested_on else "others."),
        *departures(table),
        "For each seed, every strategy had the same labelled and test frames.",
        f"The {part} was fine-tuned at {settings['size']} px for {steps} "
        f"steps of {tuning['batch']} crops, with {OPTIMISERS[tuning['optimiser']]} (learning rate {tuning['lr']:g}, "
        f"{tuning['schedule']} schedule, weight decay {tuning['weight_decay']:g}) and {loss}.",
        f"Training stopped early on {table.validation} further labelled frames."
        if table.validation
        else "There was no early stopping.",
        f"Pretraining with {saw_test} saw the test images." if saw_test and not table.tested_on else "",
        "mIoU is from one confusion matrix over the test frames at the masks' own size, averaged over the classes that "
        "they contain.",
        f"We report means with 95% Student intervals over {_words(str(row.n) for row in rows if row.n)} seeds, which "
        "vary the labelled frames and the fine-tuning. Differences were tested with Tukey's test at the 5% level, with "
        "seeds as blocks."
        if seeds > 1
        else "Each score is from one seed, so no difference was tested.",
        f"Pretraining was repeated for {several}." if several else "Each pretraining ran once.",
        _environment(records, table.preset),
    ]
    return " ".join(filter(None, sentences))


def _environment(records: list[Record], preset: str) -> str:
    def versions(package: str) -> str:
        return _words(record.versions.get(package, "unknown") for record in records)

    devices = _words(str(record.hardware.get("device", "unknown hardware")) for record in records)
    ours = f"pretrain-bench {versions('pretrain-bench')} (preset {preset})"
    return f"We used {ours} and PyTorch {versions('torch')} on {devices}."


def _words(items: Iterable[str]) -> str:
    *others, last = list(dict.fromkeys(items)) or [""]
    return f"{', '.join(others)} and {last}" if others else last
