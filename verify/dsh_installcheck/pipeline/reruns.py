"""When shared state changes under a cell, find out whether its plugin did that."""

from dataclasses import dataclass, field, replace

from dsh_installcheck.pipeline.task import Done, Task


@dataclass
class Reruns:
    reasons: list[str] = field(default_factory=list)
    # Whether the cell runs with a cache of its own, so that any change there is this plugin's doing.
    private: bool = False

    def next_task(self, task: Task) -> Task:
        return replace(task, cache=None) if self.private else task

    def is_settled(self, done: Done, task: Task, disturbed: list[str]) -> bool:
        """Whether this run of the cell is final. If it is not, note the reason for running the cell again."""
        if not disturbed:
            return True
        suspect = done.may_have_written_shared_state(task)
        if not self.private:
            self.private = suspect or bool(self.reasons)
            self.reasons.append(f"Found changed: {', '.join(disturbed)}. It was discarded, and the cell was run again.")
            return False
        for attempt in done.record.attempts if suspect else ():
            attempt.disturbed = disturbed
            # What the plugin broke may also have stopped this tool. That is only a consequence, so it is dropped.
            done.record.problems = []
        return True
