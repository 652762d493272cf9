"""How a topic takes part in a run."""

import functools
import importlib.util
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.sequence import Stage
from dsh_installcheck.topics import TOPICS

if TYPE_CHECKING:
    from dsh_installcheck.run.runner import Runner

Orders = Mapping[Stage, Callable[["Runner"], Parts]]


@dataclass(frozen=True)
class Observer:
    """What a topic's observe.py offers as OBSERVER. Its functions record facts, and decide no verdict."""

    steps: Mapping[Stage, Callable[["Runner"], None]] = field(default_factory=dict)
    # Orders for the topic's part of the probe in each of the three boots, by the stage that needs the answer.
    at_boot: Orders = field(default_factory=dict)
    at_second_start: Orders = field(default_factory=dict)
    at_boot_without: Orders = field(default_factory=dict)
    # Context managers for work that must be done just before and just after the first boot.
    around_boot: Mapping[Stage, Callable[["Runner"], AbstractContextManager[None]]] = field(default_factory=dict)
    # `in_control` gives orders for the control's boot. `after_control` runs next, and says whether to cache it.
    in_control: Callable[[Workspace], Parts] | None = None
    after_control: Callable[[Workspace, Launch], bool] | None = None


@functools.cache
def observers() -> list[Observer]:
    modules = (f"dsh_installcheck.checks.{topic}.observe" for topic in TOPICS)
    return [importlib.import_module(name).OBSERVER for name in modules if importlib.util.find_spec(name)]
