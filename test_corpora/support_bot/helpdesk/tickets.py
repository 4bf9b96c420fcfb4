from dataclasses import dataclass


@dataclass
class Ticket:
    customer: str
    queue: str = "general"
    urgent: bool = False
    status: str = "new"

    def describe(self) -> str:
        return f"The ticket of {self.customer} is {self.status}, in the {self.queue} queue."
