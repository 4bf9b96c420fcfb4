import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    shop_name: str = "Spoke & Wheel"
    model: str = os.environ.get("HELPDESK_MODEL", "claude-opus-4-8")


settings = Settings()
