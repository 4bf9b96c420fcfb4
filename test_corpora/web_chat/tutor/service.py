"""One conversation for each learner. The client is made by whoever starts the server."""

from collections import defaultdict

from .prompts import build_system


class TutorService:
    model = "claude-opus-5"

    def __init__(self, client):
        self.client = client
        self.histories = defaultdict(list)

    async def answer(self, learner, text, on_text, *, level, in_depth=False):
        history = self.histories[learner]
        history.append({"role": "user", "content": text})
        async with self.client.messages.stream(
            model=self.model,
            max_tokens=32000,
            output_config={"effort": "high" if in_depth else "low"},
            system=build_system(level),
            messages=history,
        ) as stream:
            async for piece in stream.text_stream:
                on_text(piece)
            message = await stream.get_final_message()
        history.append({"role": "assistant", "content": message.content})

    async def title(self, text):
        message = await self.client.messages.create(
            model=self.model,
            max_tokens=40,
            thinking={"type": "disabled"},
            messages=[{"role": "user", "content": f"Give a title of three words to a lesson that starts: {text}"}],
        )
        return message.content[0].text

    def forget(self, learner):
        self.histories.pop(learner, None)
