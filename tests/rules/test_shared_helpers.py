"""Where a helper function goes when several places need it."""

import re
from collections import Counter

from programs import run_program
from rules.scenarios import cases, moved, request, script

ASK = f"def ask():\n    {request()}\n    return reply.content[0].text"


def added_functions(migration):
    def count(files):
        texts = (data.decode() for name, data in files.items() if name.endswith(".py"))
        return Counter(name for text in texts for name in re.findall(r"^def (\w+)", text, re.MULTILINE))

    return count(migration.files) - count(migration.original)


def test_one_file_gets_one_copy(tmp_path):
    program = f"{ASK}\n{ASK.replace('ask', 'again')}\nprint(ask(), again())"
    assert list(added_functions(moved(tmp_path, program)).values()) == [1]


@cases("sibling_import", absolute="from pkg import ids", relative="from . import ids")
def test_a_package_gets_one_copy(tmp_path, sibling_import):
    files = {f"pkg/{name}.py": script(sibling_import, ASK) for name in ("one", "two", "three")} | {
        "pkg/__init__.py": "",
        "pkg/ids.py": "VERSION = 1\n",
        "main.py": "from pkg import one, two, three\nprint(one.ask(), two.ask(), three.ask())",
    }
    assert list(added_functions(moved(tmp_path, files)).values()) == [1]


@cases("extra", loose={}, inside_a_package={"jobs/__init__.py": ""})
def test_scripts_still_run_on_their_own(tmp_path, extra):
    job = script(ASK, 'if __name__ == "__main__":\n    print(ask())')
    moved(tmp_path, {f"jobs/{name}.py": job for name in ("one", "two", "three")} | extra, args=["jobs/one.py"])
    assert run_program(tmp_path, args=["jobs/two.py"]).stdout == "Stand-in reply 1.\n"


def test_new_code_reuses_the_helper_of_an_earlier_run(tmp_path):
    first = moved(tmp_path, f"{ASK}\nprint(ask())").text()
    later = moved(tmp_path, {"job.py": f"{first}{ASK.replace('ask', 'again')}\nprint(again())\n"}, args=["job.py"])
    assert not added_functions(later)
