"""Tracing ends on cycles and diamonds, and does not guess."""

from analysis.surveys import OPUS, survey, traced
from rules.scenarios import cases

DIAMONDS = "".join(f"def f{n}(x):\n    return f{n - 1}(x) if x else f{n - 1}(not x)\n" for n in range(1, 25))
CALLERS = "".join(f"def f{n}(m):\n    f{n - 1}(m)\n    f{n - 1}(m)\n" for n in range(1, 25))


@cases(
    "program",
    retry='def ask(m, tries):\n    ASK(m)\n    if tries:\n        ask(m, tries - 1)\nask("<opus>", 2)',
    mutual='def a(n):\n    return b(n) if n else "<opus>"\ndef b(n):\n    return a(n - 1)\nASK(b(3))',
    loop='m = "<opus>"\nwhile input():\n    last = m\n    ASK(m)\n    m = last',
    dict_merged_with_itself="body = dict(ARGUMENTS)\nwhile input():\n    body = {**body}\n    SEND(**body)",
    cloned_object='class A:\n    def __init__(self, m="<opus>"):\n        self.m = m\n'
    "    def fork(self):\n        return A(self.m)\n    def go(self):\n        ASK(self.m)\nA().fork().go()",
    diamond_of_classes='class A:\n    m = "<opus>"\nclass B(A): ...\nclass C(A): ...\nclass D(B, C): ...\nASK(D().m)',
    diamonds_of_results=f'def f0(x):\n    return "<opus>"\n{DIAMONDS}ASK(f24(input()))',
    diamonds_of_callers=f'def f0(m):\n    ASK(m)\n{CALLERS}f24("<opus>")',
)
def test_cycles_and_diamonds_keep_the_value(tmp_path, program):
    report = survey(tmp_path, program)
    assert traced(report) == ({OPUS}, True)
    assert "unresolved-request" not in {finding["rule"] for finding in report["findings"]}


@cases(
    "program",
    typed_in="ASK(input())",
    required_variable='import os\nASK(os.environ["LLM"])',
    no_caller="def ask(model):\n    ASK(model)",
    other_library="from company_platform import MODEL\nASK(MODEL)",
    database='def go(db):\n    ASK(db.fetch("<opus>").model)',
    assembled='ASK("claude-opus-" + input())',
    opaque_arguments="import json, sys\nSEND(**json.load(sys.stdin))",
    unrelated_constant='MODEL = "<opus>"\ndef ask(MODEL):\n    ASK(MODEL)',
    unrelated_attribute='class Car:\n    model = "<opus>"\nimport jobs\nASK(jobs.next().model)',
    endless_function="def pick():\n    return pick()\nASK(pick())",
    endless_import={"a.py": "from b import M", "b.py": "from a import M", "main.py": "from a import M\nASK(M)"},
    endless_inheritance="class A(B): ...\nclass B(A): ...\nASK(A.model)",
)
def test_an_unknown_model_is_reported_and_nothing_is_edited(tmp_path, program):
    report = survey(tmp_path, program)
    assert traced(report) == (set(), False)
    assert ("unresolved-request", "review") in {(finding["rule"], finding["status"]) for finding in report["findings"]}
    assert report["changed_files"] == []
