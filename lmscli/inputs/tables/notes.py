"""What is said of a table. It is kept with the table, which outlives an attempt at a problem."""

from lmscli.algebra.scope import current


class Notes:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.cautions: list[str] = []

    def add(self, *texts: str) -> None:
        self.texts += [text for text in texts if text not in self.texts]

    def caution(self, text: str) -> None:
        self.cautions += [text] * (text not in self.cautions)

    def report(self) -> None:
        for text in self.texts:
            current().note(text)
        for text in self.cautions:
            current().caution(text)
