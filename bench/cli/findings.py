"""What `bench data check` prints."""

from typing import Any

from bench.cli.output import print_line, print_table

MOST_NAMED = 10


def print_findings(found: dict[str, Any]) -> None:
    print_line(f"{found['dataset']}: {found['frames']} frames, {found['labelled_frames']} with labels.")
    if present := sorted((row for row in found["classes"] if row["pixels"]), key=lambda row: -row["pixels"]):
        total = sum(row["pixels"] for row in present)
        rows = [(row["id"], row["name"], row["frames"], f"{100 * row['pixels'] / total:.2f}") for row in present]
        print_table(("Id", "Class", "Frames", "% of pixels"), rows, numeric=("Id", "Frames", "% of pixels"))
        print_line(
            f"{len(present)} of {len(found['classes'])} classes occur. Void: {found['void_percent']:.1f}% of pixels."
        )
    split, geometry = found["split"], found["geometry"]
    print_line(
        split.get("unusable")
        or "Split {name}: {labelled} labelled, {validation} validation, {test} test.".format(**split)
    )
    for line in _geometry_lines(geometry) if geometry else ["No depth and poses."]:
        print_line(line)
    print_line(f"Contact sheet: {found['contact_sheet']}")


def _geometry_lines(geometry: dict[str, Any]) -> list[str]:
    lines = [
        "Unknown depth: {unknown_depth_percent:.1f}%. Contradicting points: {contradiction_percent:.1f}%.",
        "Usable view pairs: {usable_pairs}, covering {frames_in_pairs} frames.",
    ]
    if geometry["reprojection_error_mm"] is not None:
        lines.append("Median reprojection error between consecutive frames: {reprojection_error_mm:.1f} mm.")
    if geometry["test_seen_by_labelled_percent"] is not None:
        lines.append("The labelled views see {test_seen_by_labelled_percent:.0f}% of the test views' surface.")
    lines = [line.format(**geometry) for line in lines]
    for title, key in (("Bad poses", "bad_poses"), ("No pose", "missing_poses")):
        if names := geometry[key]:
            lines.append(f"{title}, left out of pairing ({len(names)}): {', '.join(names[:MOST_NAMED])}")
    return lines
