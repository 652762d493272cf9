"""Run a cell again, by itself, if something that it shares with other cells may have decided its result."""

from dataclasses import dataclass, field, replace

from dsh_installcheck.pipeline.task import Done, Task


@dataclass
class Reruns:
    reasons: list[str] = field(default_factory=list)
    # Whether the cell runs with a cache of its own, so that any change there is this plugin's doing.
    private: bool = False

    # Whether a port was taken, perhaps by the same plugin in another cell.
    wants_ports: bool = False

    def next_task(self, task: Task) -> Task:
        return replace(task, cache=None) if self.private else task

    def is_settled(self, done: Done, task: Task, disturbed: list[str]) -> bool:
        """Whether this run of the cell is final. If it is not, note the reason for running the cell again."""
        if not disturbed and not self.wants_ports and done.met_a_taken_port:
            self.wants_ports = True
            self.reasons.append("A port was taken, so the cell was run again while no other ran.")
            return False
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
