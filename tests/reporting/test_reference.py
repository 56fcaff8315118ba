from pathlib import Path

REFERENCE = Path(__file__).parents[2] / "results/reference"


def test_the_published_tables_are_those_of_the_published_records(cli, monkeypatch):
    monkeypatch.setenv("BENCH_RESULTS", str(REFERENCE))
    shown = cli("leaderboard", "--format", "markdown")
    assert (shown.out, shown.err) == ((REFERENCE / "leaderboard.md").read_text(encoding="utf-8"), "")
