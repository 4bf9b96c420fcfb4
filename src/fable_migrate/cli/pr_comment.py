"""The Action's one comment on a pull request, through GitHub's REST API."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from zlib import crc32

_PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class CommentFailed(Exception):
    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class PullRequest:
    api_url: str
    repository: str
    number: str
    token: str = field(repr=False)

    def put_comment(self, project: str, text: str, *, create: bool) -> None:
        """Updates the comment about `project`. Where there is none yet, posts one only if `create` is set."""
        marker = f"<!-- fable-migrate {crc32(project.encode()):08x} -->"
        body = {"body": f"{marker}\n{text}"}
        if (existing := self._find(marker)) is not None:
            self._call("PATCH", f"issues/comments/{existing}", body)
        elif create:
            self._call("POST", f"issues/{self.number}/comments", body)

    def _find(self, marker: str) -> int | None:
        for page in count(1):
            comments = self._call("GET", f"issues/{self.number}/comments?per_page={_PAGE_SIZE}&page={page}")
            for comment in comments:
                # Anyone can paste the marker, and could then rewrite the report under their own name.
                is_trusted = (comment["user"] or {}).get("type") == "Bot" or comment["author_association"] in _INSIDERS
                if is_trusted and comment["body"].startswith(marker):
                    return int(comment["id"])
            if len(comments) < _PAGE_SIZE:
                break
        return None

    def _call(self, method: str, path: str, body: dict[str, str] | None = None) -> Any:
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = Request(f"{self.api_url}/repos/{self.repository}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            raise CommentFailed(f"GitHub answered {error.code}", error.code) from None
        except (OSError, HTTPException, ValueError) as error:
            # Only the kind of error: the text of one about a bad header would quote the token.
            raise CommentFailed(f"the request failed with {type(error).__name__}") from None
