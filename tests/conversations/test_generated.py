"""A quick slice of the generated programs. `trials.py --show SEED` explains a failure."""

from conversations.trials import REQUIRED_SHARE, attempt

SEEDS = range(40)


def test_programs_are_equivalent_or_blocked_and_few_are_blocked(tmp_path):
    trials = [attempt(seed, tmp_path / str(seed)) for seed in SEEDS]
    assert {trial.seed: trial.cause for trial in trials if trial.verdict == "failed"} == {}
    blocked = {trial.seed: trial.cause for trial in trials if trial.verdict == "blocked"}
    assert len(trials) - len(blocked) >= REQUIRED_SHARE * len(trials), blocked
