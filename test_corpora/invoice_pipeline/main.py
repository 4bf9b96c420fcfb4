"""Prints a ledger row for each invoice in the inbox."""

import csv
import sys
from pathlib import Path

from ledger import steps

INBOX = Path(__file__).parent / "inbox"
COLUMNS = ["file", "vendor", "currency", "total", "cost_centre", "risk"]


def main():
    rows = []
    for path in sorted(INBOX.glob("*.txt")):
        text = path.read_text(encoding="utf-8")
        row = {"file": path.name, **steps.extract_fields(text)}
        row["cost_centre"] = steps.cost_centre(text)
        row["risk"] = steps.fraud_risk(text)
        rows.append(row)

    writer = csv.DictWriter(sys.stdout, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    print(steps.note_for_accounts(rows))


if __name__ == "__main__":
    main()
