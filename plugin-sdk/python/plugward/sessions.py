"""The history of stored sessions. All of it needs the `sessions` power."""

from wit_world.imports import sessions
from wit_world.imports.sessions import Facet, Session, ToolUse, Turn

from ._errors import checked

__all__ = ["Facet", "Session", "ToolUse", "Turn", "derive_facet", "get_or_derive_facet", "list_ids", "load"]

list_ids = checked(sessions.list_session_ids)
load = checked(sessions.load_session)
derive_facet = checked(sessions.derive_facet)
get_or_derive_facet = checked(sessions.get_or_derive_facet)
