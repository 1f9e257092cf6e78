"""What all the stores of one client share, so that a store for each request opens nothing new."""

import os
from collections import defaultdict, deque
from typing import Any

from .keys import slot
from .lines import Line
from .sessions import Sessions


class Shared:
    # A forked process must use neither its parent's sessions nor its connections.
    forks = 0

    def __init__(self) -> None:
        self.made_at = Shared.forks
        # A server may check slots for a plain client too, as a proxy or a lone node does.
        self.by_slot = False
        self._sessions: dict[tuple[int, int], Sessions] = {}
        # The feed that was written last, and the id of its record.
        self.logged: tuple[str, bytes] | None = None
        self._scope: object = None
        self._idle: defaultdict[str | None, deque[Line]] = defaultdict(deque)

    def sessions(self, life_ms: int, key: str, cluster: bool) -> Sessions:
        """Lives are kept apart, or a short one could end before an earlier call's deadline."""
        kind = life_ms, slot(key) if cluster or self.by_slot else -1
        return self._sessions.get(kind) or self._sessions.setdefault(kind, Sessions(life_ms))

    def idle_lines(self, scope: object, node: str | None) -> deque[Line]:
        if scope is not self._scope:
            self._scope, self._idle = scope, defaultdict(deque)
        return self._idle[node]


def shared_by(client: Any) -> Shared:
    """It is kept on the client, since a cluster's connections would keep a weak key alive."""
    shared: Shared | None = getattr(client, "_vstate", None)
    if shared is None or shared.made_at != Shared.forks:
        shared = client._vstate = Shared()
    return shared


def _count_fork() -> None:
    Shared.forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)
