import argparse
from pathlib import Path

import anthropic

from scout.agent import Agent

TOUR = ["What does this project do?", "Where does it round?", "Could the total be negative?", "What would you test?"]


def main():
    parser = argparse.ArgumentParser(description="Ask questions about a folder of source code.")
    parser.add_argument("questions", nargs="*", default=TOUR)
    parser.add_argument("--root", type=Path, default=Path(__file__).parent / "example")
    parser.add_argument("--model", default="claude-opus-4-6")
    args = parser.parse_args()

    agent = Agent(anthropic.Anthropic(), args.model, args.root.resolve())
    for question in args.questions:
        print(f"> {question}")
        print(agent.ask(question))


if __name__ == "__main__":
    main()
