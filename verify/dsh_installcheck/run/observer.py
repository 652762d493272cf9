"""How a topic takes part in a run."""

import functools
import importlib.util

from dsh_installcheck.run.hooks import Hooks
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.topics import TOPICS


class Observer(Hooks[Runner]):
    """What a topic's observe.py offers as OBSERVER. Its functions record facts, and decide no verdict."""


@functools.cache
def observers() -> list[Observer]:
    modules = (f"dsh_installcheck.checks.{topic}.observe" for topic in TOPICS)
    return [importlib.import_module(name).OBSERVER for name in modules if importlib.util.find_spec(name)]
