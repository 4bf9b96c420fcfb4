from scout.memory import MAX_MESSAGES, compact
from scout.tools import TOOLS, run_tool

SYSTEM = "You explain codebases. Read the files before you answer, and quote the lines that you rely on."
MAX_ROUNDS = 3


class Agent:
    def __init__(self, client, model, root):
        self.client = client
        self.model = model
        self.root = root
        self.messages = []

    def ask(self, question):
        if len(self.messages) > MAX_MESSAGES:
            self.messages = compact(self.client, self.messages)
        self.messages.append({"role": "user", "content": question})

        for round_number in range(1, MAX_ROUNDS + 1):
            response = self.client.messages.create(
                model=self.model,
                max_tokens=16000,
                thinking={"type": "enabled", "budget_tokens": 8000},
                system=SYSTEM,
                # Without tools, the last round has to be an answer.
                tools=TOOLS if round_number < MAX_ROUNDS else [],
                messages=self.messages,
            )
            self.messages.append({"role": "assistant", "content": response.content})
            if response.stop_reason != "tool_use":
                break
            results = [self.use_tool(block) for block in response.content if block.type == "tool_use"]
            self.messages.append({"role": "user", "content": results})

        return "".join(block.text for block in response.content if block.type == "text")

    def use_tool(self, call):
        print(f"  [{call.name}]")
        return {"type": "tool_result", "tool_use_id": call.id, "content": run_tool(self.root, call.name, call.input)}
