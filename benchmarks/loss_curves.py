"""Does each self-supervised method's loss fall without collapse? Prints one Markdown row per strategy.

python -m benchmarks.loss_curves --target replica --preset quick
"""

import argparse
from statistics import fmean

import bench

STRATEGIES = "mocov2,simsiam,barlowtwins,pixpro,plrc,detcon,detcon-barlow,regconsist"
# A curve has 100 points, so this is a twentieth of the run.
ENDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategies", default=STRATEGIES)
    parser.add_argument("--target", default="demo")
    parser.add_argument("--preset")
    options = parser.parse_args()

    print("| Strategy | First and last 5% of steps | Encoder spread | Encoder rank | mIoU |\n" + "|---" * 5 + "|")
    for strategy in options.strategies.split(","):
        record = bench.run(strategy, options.target, preset=options.preset, progress=True)
        assert record.metrics and record.pretraining.weights and record.pretraining.weights.training
        log = record.pretraining.weights.training
        curves = ", ".join(
            f"{name} {fmean(curve[:ENDS]):.3g} → {fmean(curve[-ENDS:]):.3g}" for name, curve in log.curves.items()
        )
        spread, rank = log.health["encoder_spread"], log.health["encoder_rank"]
        print(f"| `{strategy}` | {curves} | {spread:.2f} | {rank:.0f} | {record.metrics.miou:.1f} |", flush=True)


if __name__ == "__main__":
    main()
