"""The points at which a topic can take part in a run."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.sequence import Stage

# The runner, which calls the hooks and passes itself to them.
R = TypeVar("R")
Orders = Mapping[Stage, Callable[[R], Parts]]


@dataclass(frozen=True)
class Hooks(Generic[R]):
    steps: Mapping[Stage, Callable[[R], None]] = field(default_factory=dict)
    # Orders for the topic's part of the probe in each of the three boots, by the stage that needs the answer.
    at_boot: Orders[R] = field(default_factory=dict)
    at_second_start: Orders[R] = field(default_factory=dict)
    at_boot_without: Orders[R] = field(default_factory=dict)
    # Context managers for work that must be done just before and just after the first boot.
    around_boot: Mapping[Stage, Callable[[R], AbstractContextManager[None]]] = field(default_factory=dict)
    # `in_control` gives orders for the control's boot. `after_control` runs next, and says whether to cache it.
    in_control: Callable[[Workspace], Parts] | None = None
    after_control: Callable[[Workspace, Launch], bool] | None = None
