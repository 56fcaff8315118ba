from types import SimpleNamespace

from bench.cli import progress


def test_the_time_left_leaves_out_a_slow_start(monkeypatch, capsys):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    with progress.TerminalReporter().task("Rendering", 50) as advance:
        for second in (60, 61, 62):
            clock.now = second
            advance(1)
    assert capsys.readouterr().err == "Rendering: 3/50, 47 s left\n"
