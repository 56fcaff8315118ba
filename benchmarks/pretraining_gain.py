"""Does a strategy beat `random` under the same fine-tuning? Prints the mIoU of both, seed by seed.

python benchmarks/pretraining_gain.py --target replica --preset quick --set pretrain.steps=4000
"""

import argparse
from statistics import fmean

import bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", default="regconsist")
    parser.add_argument("--target", default="demo")
    parser.add_argument("--preset")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    shared = {"preset": options.preset, "settings": dict(pair.split("=", 1) for pair in options.set), "progress": True}

    scores: dict[str, list[float]] = {"random": [], options.strategy: []}
    for strategy, mious in scores.items():
        for seed in range(options.seeds):
            metrics = bench.run(strategy, options.target, seed=seed, **shared).metrics
            assert metrics is not None
            mious.append(metrics.miou)
    scores["gain"] = [
        ours - baseline for ours, baseline in zip(scores[options.strategy], scores["random"], strict=True)
    ]
    for name, values in scores.items():
        print(f"{name:<16}{''.join(f'{value:7.1f}' for value in values)}   mean {fmean(values):.1f}")


if __name__ == "__main__":
    main()
