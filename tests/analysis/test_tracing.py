"""Each way in which a model ID reaches a request."""

from analysis.surveys import HAIKU, OPUS, OTHER_OPUS, survey, traced
from rules.scenarios import cases


def assert_reaches(folder, program):
    report = survey(folder, program)
    assert traced(report) == ({OPUS}, True)
    assert any(f["rule"] == "model-id" and f["status"] == "fixed" for f in report["findings"])


@cases(
    "program",
    literal='ASK("<opus>")',
    chain_of_names='A = "<opus>"\nB = A\nASK(B)',
    annotated='from typing import Final\nLLM: Final[str] = "<opus>"\nASK(LLM)',
    unpacked='llm, cap = "<opus>", 3\nASK(llm)',
    walrus='if llm := "<opus>":\n    ASK(llm)',
    reassigned='llm = "<haiku>"\nllm = "<opus>"\nASK(llm)',
    shadowed='llm = "<haiku>"\ndef go():\n    llm = "<opus>"\n    ASK(llm)',
    closure='def outer():\n    llm = "<opus>"\n    return lambda: ASK(llm)',
    set_by_global='LLM = None\ndef init():\n    global LLM\n    LLM = "<opus>"\ndef go():\n    ASK(LLM)',
    stripped='LLM = "<opus>"\nASK(LLM.strip())',
    cast='from typing import cast\nASK(cast(str, "<opus>"))',
    tier_dict='TIERS = {"deep": "<opus>", "quick": "<haiku>"}\nASK(TIERS["deep"])',
    tier_get='TIERS = dict(deep="<opus>", quick="<haiku>")\nASK(TIERS.get("deep"))',
    nested_dict='CONF = {"llm": {"id": "<opus>"}, "judge": {"id": "<haiku>"}}\nASK(CONF["llm"]["id"])',
    list_index='LADDER = ["<haiku>", "<opus>"]\nASK(LADDER[-1])',
    enum_value='import enum\nclass T(enum.Enum):\n    BIG = "<opus>"\n    SMALL = "<haiku>"\nASK(T.BIG.value)',
    str_enum='from enum import StrEnum\nclass T(StrEnum):\n    BIG = "<opus>"\n    SMALL = "<haiku>"\nASK(T.BIG)',
)
def test_names_and_tables(tmp_path, program):
    assert_reaches(tmp_path, program)


@cases(
    "program",
    absolute={"conf.py": 'LLM = "<opus>"', "main.py": "from conf import LLM\nASK(LLM)"},
    renamed={"conf.py": 'LLM = "<opus>"', "main.py": "from conf import LLM as brain\nASK(brain)"},
    dotted={"a/b/conf.py": 'LLM = "<opus>"', "main.py": "import a.b.conf\nASK(a.b.conf.LLM)"},
    star={"conf.py": 'LLM = "<opus>"', "main.py": "from conf import *\nASK(LLM)"},
    in_function={"conf.py": 'LLM = "<opus>"', "main.py": "def go():\n    import conf as c\n    ASK(c.LLM)"},
    relative={"a/conf.py": 'LLM = "<opus>"', "a/b/use.py": "from .. import conf\nASK(conf.LLM)"},
    src_layout={"src/a/__init__.py": 'LLM = "<opus>"', "scripts/go.py": "from a import LLM\nASK(LLM)"},
    re_exported={
        "a/_ids.py": 'BEST = "<opus>"',
        "a/__init__.py": "from ._ids import BEST as LLM",
        "main.py": "from a import LLM\nASK(LLM)",
    },
    sibling_of_a_namesake={
        "one/conf.py": 'LLM = "<opus>"',
        "two/conf.py": 'LLM = "<haiku>"',
        "one/go.py": "from conf import LLM\nASK(LLM)",
    },
    caller_elsewhere={"llm.py": "def ask(llm):\n    ASK(llm)", "job.py": 'from llm import ask as q\nq("<opus>")'},
    modules_that_import_each_other={
        "a.py": 'import b\nLLM = "<opus>"\ndef go():\n    ASK(b.pick())',
        "b.py": "import a\ndef pick():\n    return a.LLM",
    },
)
def test_imports(tmp_path, program):
    assert_reaches(tmp_path, program)


BOT = "class Bot:\n    def ask(self):\n        ASK(self.llm)\n"
DATACLASS = "from dataclasses import dataclass, field, replace\n@dataclass\nclass Conf:\n"
SETTINGS = "from pydantic import Field\nfrom pydantic_settings import BaseSettings\nclass Conf(BaseSettings):\n"


@cases(
    "program",
    class_attribute=BOT + '    llm = "<opus>"',
    instance_attribute=BOT + '    def __init__(self):\n        self.llm = "<opus>"',
    constructor_argument=BOT + '    def __init__(self, llm):\n        self.llm = llm\nBot("<opus>").ask()',
    none_or_default=BOT + '    def __init__(self, llm=None):\n        self.llm = llm or "<opus>"\nBot().ask()',
    set_from_outside=BOT + 'bot = Bot()\nbot.llm = "<opus>"\nbot.ask()',
    a_property=BOT + '    @property\n    def llm(self):\n        return "<opus>"',
    inherited='class Base:\n    llm = "<opus>"\n' + BOT.replace("Bot", "Bot(Base)"),
    set_by_subclass=BOT + 'class Critic(Bot):\n    llm = "<opus>"\nCritic().ask()',
    through_super=BOT
    + "    def __init__(self, llm):\n        self.llm = llm\n"
    + 'class Critic(Bot):\n    def __init__(self):\n        super().__init__(llm="<opus>")',
    alternative_constructor=BOT
    + "    def __init__(self, llm):\n        self.llm = llm\n"
    + '    @classmethod\n    def best(cls):\n        return cls("<opus>")',
    unrelated_namesake=BOT + '    llm = "<opus>"\nclass Card:\n    def __init__(self):\n        self.llm = "<haiku>"',
    dataclass_default=DATACLASS + '    llm: str = "<opus>"\nASK(Conf().llm)',
    dataclass_positional=DATACLASS + '    name: str\n    llm: str\nASK(Conf("x", "<opus>").llm)',
    dataclass_factory=DATACLASS + '    llm: str = field(default_factory=lambda: "<opus>")\nASK(Conf().llm)',
    annotated_parameter=DATACLASS + '    llm: str = "<opus>"\ndef go(conf: Conf):\n    ASK(conf.llm)',
    named_tuple='import typing\nclass Conf(typing.NamedTuple):\n    llm: str\nASK(Conf(llm="<opus>").llm)',
    settings_field=SETTINGS + '    llm: str = Field("<opus>", alias="LLM")\nconf = Conf()\nASK(conf.llm)',
    cached_settings=SETTINGS
    + '    llm: str = "<opus>"\nimport functools\n@functools.lru_cache\ndef get():\n    return Conf()\nASK(get().llm)',
)
def test_objects(tmp_path, program):
    assert_reaches(tmp_path, program)


@cases(
    "program",
    default='def ask(llm="<opus>"):\n    ASK(llm)',
    keyword_only='def ask(text, *, llm):\n    ASK(llm)\nask("hi", llm="<opus>")',
    two_levels='def low(m):\n    ASK(m)\ndef high(q, m):\n    low(m)\nhigh("hi", "<opus>")',
    default_for_none='def ask(llm=None):\n    if llm is None:\n        llm = "<opus>"\n    ASK(llm)\nask()',
    static_method='class A:\n    @staticmethod\n    def ask(llm):\n        ASK(llm)\nA().ask("<opus>")',
    partial='from functools import partial\ndef ask(q, llm):\n    ASK(llm)\npartial(ask, llm="<opus>")("hi")',
    executor='def ask(llm):\n    ASK(llm)\ndef go(pool):\n    pool.submit(ask, "<opus>")',
    returned='def best():\n    return "<opus>"\nASK(best())',
    returned_in_tuple='def best():\n    return "<opus>", 3\nllm, _ = best()\nASK(llm)',
    awaited='async def best():\n    return "<opus>"\nasync def go():\n    ASK(await best())',
    identity_used_twice='def same(x):\n    return x\nprint(same("<haiku>"))\nASK(same("<opus>"))',
    getenv='import os\nASK(os.getenv("LLM", "<opus>"))',
    environ_or='from os import environ\nASK(environ.get("LLM") or "<opus>")',
    argparse='import argparse\np = argparse.ArgumentParser()\np.add_argument("-m", "--llm-id", default="<opus>")\n'
    "ASK(p.parse_args().llm_id)",
    argparse_dest='import argparse\np = argparse.ArgumentParser()\np.add_argument("-m", dest="x", default="<opus>")\n'
    "def go(args):\n    ASK(args.x)\ngo(p.parse_args())",
    click='import click\n@click.command()\n@click.option("--llm", default="<opus>")\ndef go(llm):\n    ASK(llm)\ngo()',
    typer='import typer\ndef go(llm: str = typer.Option("<opus>", "-m")):\n    ASK(llm)\ntyper.run(go)',
    typer_annotated="import typer\nfrom typing import Annotated\napp = typer.Typer()\n@app.command()\n"
    'def go(llm: Annotated[str, typer.Option()] = "<opus>"):\n    ASK(llm)',
)
def test_functions_and_defaults(tmp_path, program):
    assert_reaches(tmp_path, program)


REST = 'REST = {"max_tokens": 16000, "messages": []}\n'


@cases(
    "program",
    call_of_dict="body = dict(ARGUMENTS)\nSEND(**body)",
    key_by_key=REST + 'body = dict(REST)\nbody["model"] = "<opus>"\nSEND(**body)',
    updated=REST + 'body = REST.copy()\nbody.update(model="<opus>")\nSEND(**body)',
    set_default=REST + 'def ask(**kw):\n    kw.setdefault("model", "<opus>")\n    SEND(**kw)\nask(**REST)',
    later_key_wins=REST + 'BASE = {"model": "<haiku>"}\nSEND(**{**BASE, **REST, "model": "<opus>"})',
    union=REST + 'SEND(**(REST | {"model": "<opus>"}))',
    union_in_place=REST + 'body = {"model": "<opus>"}\nbody |= REST\nSEND(**body)',
    built_by_function="def build():\n    return dict(ARGUMENTS)\nSEND(**build())",
    filled_by_function=REST + 'def fill(d):\n    d["model"] = "<opus>"\nfill(REST)\nSEND(**REST)',
    forwarded_twice="def low(**kw):\n    SEND(**kw)\ndef high(**kw):\n    low(**kw)\nhigh(ARGUMENTS)",
    popped=REST + 'def ask(**kw):\n    SEND(model=kw.pop("model", "<opus>"), **kw)\nask(**REST)',
    without_nones="body = dict(ARGUMENTS)\nSEND(**{k: v for k, v in body.items() if v is not None})",
)
def test_argument_dicts(tmp_path, program):
    assert_reaches(tmp_path, program)


@cases(
    "program",
    conditional='def go(hard):\n    ASK("<opus>" if hard else "<haiku>")',
    branches='def go(hard):\n    m = "<haiku>"\n    if hard:\n        m = "<opus>"\n    ASK(m)',
    match='def pick(n):\n    match n:\n        case 0:\n            return "<haiku>"\n    return "<opus>"\n'
    "ASK(pick(len(input())))",
    callers='def ask(m):\n    ASK(m)\nask("<opus>")\nask(m="<haiku>")',
    any_tier='TIERS = {"deep": "<opus>", "quick": "<haiku>"}\nASK(TIERS[input()])',
    overridden=BOT + '    llm = "<haiku>"\nclass Critic(Bot):\n    llm = "<opus>"\nBot().ask()\nCritic().ask()',
)
def test_every_model_that_can_arrive_is_listed(tmp_path, program):
    assert traced(survey(tmp_path, program)) == ({OPUS, HAIKU}, True)


def test_requests_in_one_file_are_traced_apart(tmp_path):
    report = survey(tmp_path, 'm = "<haiku>"\nASK(m)\nm = "<other>"\nASK(m)')
    found = [(request["line"], request["models"], request["moves"]) for request in report["requests"]]
    assert found == [(3, [HAIKU], False), (5, [OTHER_OPUS], True)]
