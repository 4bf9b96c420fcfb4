"""Marks answers at the batch price."""

import time

from grading.config import Role, client

RUBRIC = "You mark quiz answers. Reply PASS if the answer agrees with the reference, and FAIL otherwise."
POLL_SECONDS = 30


def grading_request(case, answer):
    prompt = f"Question: {case['question']}\nReference: {case['expected']}\nAnswer: {answer}"
    return {
        "custom_id": case["id"],
        "params": {
            "model": Role.JUDGE,
            "max_tokens": 10,
            "temperature": 0,
            "system": RUBRIC,
            "messages": [{"role": "user", "content": prompt}],
        },
    }


def grade(cases, answers):
    requests = [grading_request(case, answers[case["id"]]) for case in cases]
    batch = client.messages.batches.create(requests=requests)
    while batch.processing_status != "ended":
        time.sleep(POLL_SECONDS)
        batch = client.messages.batches.retrieve(batch.id)

    verdicts = {}
    for entry in client.messages.batches.results(batch.id):
        if entry.result.type == "succeeded":
            verdicts[entry.custom_id] = entry.result.message.content[0].text.strip()
        else:
            verdicts[entry.custom_id] = "UNGRADED"
    return verdicts
