import json
from pathlib import Path

from grading import candidate, judge

QUIZ = Path(__file__).with_name("quiz.jsonl")


def main():
    cases = [json.loads(line) for line in QUIZ.read_text(encoding="utf-8").splitlines()]
    answers = {case["id"]: candidate.answer(case["question"]) for case in cases}
    verdicts = judge.grade(cases, answers)
    for case_id, verdict in verdicts.items():
        print(f"{case_id:<10} {verdict}")
    print(f"{list(verdicts.values()).count('PASS')} of {len(cases)} passed")


if __name__ == "__main__":
    main()
