"""How a command tells the progress line what it is doing."""

from dumpview.output.progress import CAPTURES, Task, progress_line

__all__ = ["CAPTURES", "ProgressBar"]


class ProgressBar:
    def __init__(self, wanted: bool, task: str) -> None:
        self.task, self._wanted = task, wanted

    def move_to(self, done: int, total: int | None) -> None:
        if self._wanted:
            progress_line.task = Task(self.task, done, total)

    def pulse(self) -> None:
        """Show the task, of which the length may be unknown."""
        if progress_line.task.name != self.task:
            self.move_to(0, None)

    def clear(self) -> None:
        """Do nothing, as the line gives way to output by itself."""
