"""The environment variables that send a command's requests to a local URL."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from fable_migrate.verify.credentials import DUMMY_CREDENTIAL, OPTIONAL_VARIABLES, REQUIRED_VARIABLES
from fable_migrate.verify.server import HOST
from fable_migrate.verify.standin import TOKEN_PATH

# The SDK's, LangChain's and LiteLLM's names for the same thing.
_CLAUDE_API_URLS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE")
_PLATFORM_URLS = {
    "ANTHROPIC_AWS_BASE_URL": "/aws",
    "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": "/google",
    "ANTHROPIC_FOUNDRY_BASE_URL": "/foundry",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": "/mantle",
    "ANTHROPIC_VERTEX_BASE_URL": "/v1",
    "ANTHROPIC_BEDROCK_BASE_URL": "",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "",
}
_DEFAULTS = {
    "CLOUD_ML_REGION": "global",
    "ANTHROPIC_VERTEX_PROJECT_ID": "stand-in",
    "GOOGLE_CLOUD_PROJECT": "stand-in",
    "ANTHROPIC_AWS_WORKSPACE_ID": "stand-in",
    "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID": "stand-in",
}


def redirected(inherited: Mapping[str, str], url: str) -> dict[str, str]:
    """Sends the Claude API's traffic to `url`, with the user's own credentials."""
    unproxied = ",".join(filter(None, (inherited.get("no_proxy") or inherited.get("NO_PROXY"), HOST)))
    return {**inherited, **dict.fromkeys(_CLAUDE_API_URLS, url), "NO_PROXY": unproxied, "no_proxy": unproxied}


def isolated(inherited: Mapping[str, str], url: str, scratch: Path) -> dict[str, str]:
    """Sends every platform's traffic to the stand-in at `url`, with dummy credentials."""
    region = inherited.get("AWS_REGION") or inherited.get("AWS_DEFAULT_REGION") or "us-east-1"
    environment = {**_DEFAULTS, "AWS_REGION": region, "AWS_DEFAULT_REGION": region, **redirected(inherited, url)}
    environment |= {name: url + folder for name, folder in _PLATFORM_URLS.items()}
    replaced = (*REQUIRED_VARIABLES, *(name for name in OPTIONAL_VARIABLES if name in inherited))
    environment |= dict.fromkeys(replaced, DUMMY_CREDENTIAL)
    environment.pop("ANTHROPIC_FOUNDRY_RESOURCE", None)  # The SDK refuses it beside a base URL.
    environment["AWS_EC2_METADATA_DISABLED"] = "true"
    environment["GOOGLE_APPLICATION_CREDENTIALS"] = os.fspath(_google_credentials(url, scratch))
    return environment


def _google_credentials(url: str, scratch: Path) -> Path:
    """Google's library takes no token from the environment, but this kind of file says where to fetch one."""
    fields = dict.fromkeys(("refresh_token", "client_id", "client_secret"), DUMMY_CREDENTIAL)
    path = scratch / "google-credentials.json"
    path.write_text(json.dumps({"type": "external_account_authorized_user", "token_url": url + TOKEN_PATH, **fields}))
    return path


def labelling_callers(environment: Mapping[str, str], url: str) -> dict[str, str]:
    """Makes Python commands say which line sent each request to `url`."""
    folders = (os.fspath(Path(__file__).with_name("startup")), environment.get("PYTHONPATH"))
    return {**environment, "FABLE_MIGRATE_URL": url, "PYTHONPATH": os.pathsep.join(filter(None, folders))}
