"""Which releases of a framework a request may run with."""

from __future__ import annotations

from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes.frameworks import Framework, Library
from fable_migrate.analysis.scopes import module_of
from fable_migrate.project.sdk_range import VersionRange


def library_of(request: Request) -> Library | None:
    return request.route.library if isinstance(request.route, Framework) else None


def declared(request: Request, *packages: str) -> VersionRange | None:
    """The range of the first of `packages` that the project names; by default, of the request's library."""
    library, project = library_of(request), request.tracer.codebase.project
    names = packages or ((library.package, f"{library.package}-slim") if library else ())
    return next(filter(None, (project.sdk_range(module_of(request.call).path, name) for name in names)), None)


def is_held_back(request: Request) -> bool:
    """Whether the project rules out the release that is known to handle the target."""
    library, allowed = library_of(request), declared(request)
    return bool(library and allowed and allowed.highest and allowed.highest < library.checked)


def is_up_to_date(request: Request) -> bool:
    library, allowed = library_of(request), declared(request)
    return bool(library and allowed and allowed.lowest and allowed.lowest >= library.checked)
