"""Runs Python programs in forks of one process that has already imported and used the SDK.

Reads one job a line on stdin and answers with its exit status. Runs under any interpreter that has `anthropic`.
"""

import atexit
import contextlib
import gc
import json
import os
import runpy
import signal
import sys
import threading
import traceback

import anthropic

SECONDS_ALLOWED = 120


def warm_up():
    """The SDK builds its types and imports its transport on first use, which every fork would repeat."""
    request = {"model": "claude-fable-5-1", "max_tokens": 16000, "messages": [{"role": "user", "content": "Hello"}]}
    with anthropic.Anthropic() as client:
        for messages in (client.messages, client.beta.messages):
            messages.create(**request).model_dump()
            with messages.stream(**request) as stream:
                stream.get_final_message()
    with contextlib.suppress(ImportError):
        import boto3  # noqa: F401
    gc.freeze()


def execute(arguments):
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], os.getcwd()
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif arguments[0] == "-c":
        sys.argv, sys.path[0] = ["-c", *arguments[2:]], os.getcwd()
        exec(arguments[1], {"__name__": "__main__"})
    else:
        sys.argv, sys.path[0] = arguments, os.path.dirname(os.path.abspath(arguments[0]))
        runpy.run_path(os.path.abspath(arguments[0]), run_name="__main__")


def run(job):
    signal.alarm(SECONDS_ALLOWED)
    os.chdir(job["folder"])
    os.environ.clear()
    os.environ.update(job["env"])
    sys.path[1:1] = filter(None, job["env"].get("PYTHONPATH", "").split(os.pathsep))
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(os.path.join(job["scratch"], name), os.O_RDWR | os.O_CREAT), number)
    try:
        execute(job["args"])
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def main():
    warm_up()
    print("ready", flush=True)
    for line in os.fdopen(os.dup(0)):
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        status = run(json.loads(line))
        # What the interpreter does at exit, without the slow teardown of the SDK's modules.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    main()
