"""Runs inside the user's Python under `verify`, and labels each request with the line that sent it.

It is alone in its folder because the folder goes on PYTHONPATH. It has to work on old versions of Python.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import FrameType
from typing import Any
from urllib.parse import quote

_HEADER = "x-fable-migrate-caller"
_HERE = os.path.dirname(__file__)
_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame:
        path = frame.f_code.co_filename
        installed = "site-packages" in path or "dist-packages" in path
        if not (installed or path.startswith(("<", _HERE + os.sep, _STANDARD_LIBRARY + os.sep))):
            return quote(os.fsencode(f"{os.path.abspath(path)}:{frame.f_lineno}"))
        frame = frame.f_back
    return ""


def _is_checked(host: str, port: int | None) -> bool:
    return os.environ.get("FABLE_MIGRATE_URL") == f"http://{host}:{port}"


def _label_httpx(module: Any) -> None:
    # Building the request is the last step that an async client takes on its caller's stack.
    original = module.Request.__init__

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if _is_checked(self.url.host, self.url.port):
            self.headers[_HEADER] = _caller()

    module.Request.__init__ = __init__


def _label_http_client(module: Any) -> None:
    """Covers requests, urllib and boto3."""
    original = module.HTTPConnection.putrequest

    def putrequest(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if _is_checked(self.host, self.port):
            self.putheader(_HEADER, _caller())

    module.HTTPConnection.putrequest = putrequest


_LABELLERS = {"httpx": _label_httpx, "httpx2": _label_httpx, "http.client": _label_http_client}


class _LabelOnImport:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _LABELLERS else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    _LABELLERS[name](module)

            loader.exec_module = exec_module
        return spec


def _run_shadowed_module() -> None:
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != _HERE])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


sys.meta_path.insert(0, _LabelOnImport())
_run_shadowed_module()
