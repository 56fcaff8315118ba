"""Made-up records, for tests of what is derived from records."""

from bench.store.record import Record
from bench.store.results import Results

HOSTILE_NAMES = ["<script>", "=1+1", "a_b%", "[red]", "$x|y$", "_\x1b[2J"]


def add_record(root, strategy, miou, seed=0, table="t", *, changes=None, key=None, consumed=(), **more):
    results = Results(root)
    scores = {"miou": miou, "pixel_accuracy": 80, "mean_accuracy": 50, "per_class_iou": more.get("classes", {})}
    log = {"seconds": 60, "steps": 2, "kept_step": 2, "curves": {"loss": [2, 1]}, "health": {}}
    tuning = {"steps": 2, "batch": 2, "optimiser": "sgd", "lr": 1, "schedule": "cosine", "weight_decay": 0}
    tuning |= {"focal_gamma": 0, "class_weight_power": 0, "train": "all"}
    record = Record(
        id=f"run{len(results.ids())}",
        status="collapsed" if miou is None else "ok",
        created=f"2027-01-{more.get('day', 1):02}T00:00:00+00:00",
        strategy=strategy,
        target=more.get("target", "demo"),
        preset="quick",
        seed=seed,
        split="frames",
        comparison_key=table,
        metrics=None if miou is None else scores,
        miou_on_fewer_frames=more.get("fewer", ()),
        seconds={},
        settings={"model": more.get("model", "deeplabv3plus-resnet18"), "size": 32, "finetune": tuning},
        changes=changes or {},
        dataset={
            "scene": "0",
            "frames": 2,
            "expected_frames": 9,
            "fingerprint": more.get("data", "f"),
            "ignored_percent": 0,
            "classes_without_training_pixels": [],
        },
        pretraining={
            "key": key or strategy,
            "family": more.get("family", ""),
            "methods": [(strategy, 1)],
            "seed": more.get("pretraining_seed", 0),
            "consumed": consumed,
            "saw_test_images": False,
            "weights": {"origin": "", "crops": 8, "seconds": 60, "training": log},
        },
        finetuning=log,
        versions={},
        hardware={},
        labelled_frames=["a"] * more.get("labelled", 1),
        validation_frames=[],
        test_frames=["b"] * more.get("tested", 1),
    )
    results.save(record)
    return results.record_path(record.id)
