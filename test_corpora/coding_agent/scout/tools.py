"""What the agent can do. It only reads."""

from pathlib import Path

TOOLS = [
    {
        "name": "list_files",
        "description": "List the Python files of the project.",
        "input_schema": {"type": "object", "properties": {}},
    },
    {
        "name": "read_file",
        "description": "Read one file of the project.",
        "input_schema": {
            "type": "object",
            "properties": {"path": {"type": "string", "description": "Relative to the project's root."}},
            "required": ["path"],
        },
    },
]


def run_tool(root: Path, name: str, arguments: dict) -> str:
    if name == "list_files":
        return "\n".join(sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")))
    path = (root / arguments["path"]).resolve()
    if not path.is_relative_to(root) or not path.is_file():
        return f"No such file: {arguments['path']}"
    return path.read_text(encoding="utf-8")
