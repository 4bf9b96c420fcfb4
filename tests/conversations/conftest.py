from textwrap import dedent

import pytest

from programs import write_files

HEAD = """\
import json
import os
from dataclasses import dataclass, field

import anthropic

from kit import QUESTIONS, SHELVE, TOOLS, results, text_of

MODEL = {model}
client = anthropic.{client}()

"""
KIT = """
    QUESTIONS = ["Do you have Middlemarch?", "Why is it overdue?", "Renew it.", "Who has it next?", "Thanks."]
    TITLE = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
    TOOLS = [
        {"name": "lookup", "description": "Find a book.", "input_schema": TITLE},
        {"name": "renew", "description": "Extend a loan.", "input_schema": TITLE},
    ]
    SHELVE = {"name": "shelve", "description": "Return a book.", "input_schema": TITLE}


    def text_of(reply):
        return "".join(block.text for block in reply.content if block.type == "text")


    def results(reply):
        calls = [block for block in reply.content if block.type == "tool_use"]
        return [{"type": "tool_result", "tool_use_id": c.id, "content": f"Done: {c.name}."} for c in calls]
    """


@pytest.fixture
def program(tmp_path):
    """Writes a library assistant: `main` below the usual imports, `MODEL` and `client`, and any other modules.

    In `main`, `ASK(` stands for a request with its model and cap.
    """

    def write(main, *, model='"claude-opus-4-8"', client="Anthropic", **modules):
        main = main.replace("ASK(", "client.messages.create(model=MODEL, max_tokens=16000, ")
        files = {"main": HEAD.format(model=model, client=client) + dedent(main), "kit": KIT, **modules}
        return write_files(tmp_path, {f"{name}.py": text for name, text in files.items()})

    return write
