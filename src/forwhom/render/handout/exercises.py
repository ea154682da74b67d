"""Numbers a handout's questions, and collects their answers for the key."""

from collections.abc import Callable
from dataclasses import dataclass, field

from markupsafe import Markup


@dataclass
class Exercises:
    has_key: bool
    lesson: int = 0
    question: int = 0
    answers: list[tuple[str, Markup]] = field(default_factory=list)

    @property
    def number(self) -> str:
        return f"{self.lesson}.{self.question}"

    def next_lesson(self) -> int:
        self.lesson, self.question = self.lesson + 1, 0
        return self.lesson

    def next_question(self) -> str:
        self.question += 1
        return self.number

    def answer(self, write: Callable[[], Markup]) -> None:
        """Answers the last question. Without a key the answer is never even written, so it cannot leak."""
        if self.has_key:
            self.answers.append((self.number, write()))
