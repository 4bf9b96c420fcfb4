"""Several agents, and whether they share a history."""

from conversations.checks import assert_left_alone, assert_repaired


def test_two_objects_take_turns(program):
    folder = program("""
        class Agent:
            def __init__(self, prompt):
                self.prompt = prompt
            def step(self, log):
                reply = ASK(system=self.prompt, messages=log)
                log.append({"role": "assistant", "content": reply.content})
        writer, critic = Agent("You write."), Agent("You criticise.")
        log = [{"role": "user", "content": "Go"}]
        writer.step(log)
        log.append({"role": "user", "content": "Review"})
        critic.step(log)
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_loop_over_agents(program):
    folder = program("""
        class Agent:
            def __init__(self, prompt):
                self.prompt = prompt
            def step(self, log):
                return ASK(system=self.prompt, messages=log)
        log = []
        for agent in (Agent("You write."), Agent("You criticise.")):
            log.append({"role": "user", "content": "Go"})
            log.append({"role": "assistant", "content": agent.step(log).content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_subclass_with_another_prompt(program):
    folder = program("""
        class Agent:
            prompt = "You write."
            def step(self, log):
                reply = ASK(system=self.prompt, messages=log)
                log.append({"role": "assistant", "content": reply.content})
        class Critic(Agent):
            prompt = "You criticise."
        log = [{"role": "user", "content": "Go"}]
        Agent().step(log)
        log.append({"role": "user", "content": "Review"})
        Critic().step(log)
        """)
    assert_repaired(folder, "system-rebuild")


def test_agents_passed_to_one_function(program):
    folder = program("""
        @dataclass
        class Agent:
            prompt: str
        def step(agent, log):
            reply = ASK(system=agent.prompt, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        log = [{"role": "user", "content": "Go"}]
        step(Agent("You write."), log)
        log.append({"role": "user", "content": "Review"})
        step(Agent("You criticise."), log)
        """)
    assert_repaired(folder, "system-rebuild")


def test_agents_with_their_own_histories(program):
    folder = program("""
        class Agent:
            def __init__(self, prompt):
                self.prompt = prompt
                self.log = []
            def step(self, q):
                self.log.append({"role": "user", "content": q})
                reply = ASK(system=self.prompt, messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})
                return text_of(reply)
        a, b = Agent("You write."), Agent("You criticise.")
        for _ in range(2):
            b.step(a.step("x"))
        """)
    assert_left_alone(folder)


def test_agents_that_are_handed_separate_histories(program):
    folder = program("""
        class Agent:
            def __init__(self, prompt):
                self.prompt = prompt

            def step(self, log):
                log.append({"role": "user", "content": "Go on."})
                reply = ASK(system=self.prompt, messages=log)
                log.append({"role": "assistant", "content": reply.content})

        writer, critic = Agent("You write."), Agent("You criticise.")
        drafts = []
        reviews = []
        for _ in range(2):
            writer.step(drafts)
            critic.step(reviews)
        """)
    assert_left_alone(folder)
