"""A known table in random layouts gives the right fit, or a refusal that names an option which then gives it."""

import random
from datetime import date, timedelta
from fractions import Fraction

import pytest

from lmscli.inputs.tables.layout.body import SMALL_BYTES
from tests.support import fractions, lmscli, solved

PREAMBLES = [
    [],
    ["Bench 4, run 2", ""],
    ["Detector: cooled", "Exposure (ms): 40", ">>>>>Begin Data<<<<<"],
    ["Gain|4", "Mode|fast", "Points|5", ""],
    ["* by hand", "! 2 3", "% 7", '@ title "E"'],
]
FOOTERS = [[], [], ["[End of File]"], ["", "Source: a survey of 2020"], ["END"], ["", "Operator|Ann", "Speed|600"]]
INTERLUDES = [[], [], [""], ["# 5|5"], ["* rezeroed"], ["% note"], ["-----"]]
TRAPS = ["none"] * 4 + ["message", "block", "total", "named total", "code", "missing", "per cent", "thousands"]


class Sample:
    """A file's `lines`, the fit of its `points`, and the `remedies` that a refusal may ask for."""

    def __init__(self, generator, count):
        self.pick, self.remedies = generator.choice, []
        self.separator, self.mark = self.pick([",.", ",.", ";,", ";.", "\t.", "\t,", " .", "|."])
        self.joint = self.pick([",", ", ", " ,\t"]) if self.separator == "," else self.separator
        self.trap, self.is_labelled = self.pick(TRAPS), generator.random() < 0.3
        xs, x_cells = self.abscissas(count)
        ys = [Fraction(generator.randint(1001, 9999), 100) for _ in xs]
        rows = [[x, self.spelled(y)] for x, y in zip(x_cells, ys, strict=True)]
        self.points = list(zip(xs, ys, strict=True))
        top = self.pick(PREAMBLES) + self.header()
        self.lines = [line.replace("|", self.joint) for line in top]
        self.add_rows(rows, generator.randrange(2, count - 1))
        self.lines += [line.replace("|", self.joint) for line in self.pick(FOOTERS)]

    def abscissas(self, count):
        kind = self.pick(["number"] * 3 + ["date", "compact", "clock", "short year"])
        if kind == "number" or self.trap in ("total", "block"):
            return range(1, count + 1), [str(k + 1) for k in range(count)]
        if kind == "clock":
            self.remedies.append("--rollover forward")
            return [Fraction(k, 24) for k in range(count)], [f"{(22 + k) % 24:02}:15" for k in range(count)]
        pattern = {"date": "%Y-%m-%d", "compact": "%Y%m%d", "short year": "%d.%m.%y"}[kind]
        self.remedies += {"compact": ["--date-format %Y%m%d"], "short year": ["--first-year 1968"]}.get(kind, [])
        return range(count), [f"{date(1968, 12, 30) + timedelta(k):{pattern}}" for k in range(count)]

    def spelled(self, y):
        if self.trap == "per cent":
            return f"{float(y):.2f}%".replace(".", self.mark)
        return self.pick([f"{float(y):.2f}", f"{float(y):.2f}", f"{float(y):.4E}"]).replace(".", self.mark)

    def header(self):
        label = "id|" if self.is_labelled else ""
        return self.pick(
            [
                [],
                [f"{label}load|drop"],
                [f"{label}load|drop", f"{label and '-|'}(N)|(mm)"],
                [f"{label}load|drop", f"{label and 'name|'}Second|Volt"],
                [f"# {label}load|drop"],
                [f"# Data: {label}load|drop"],
                [f"{label}load|drop" + ("" if self.separator == " " else "|Comment")],
            ]
        )

    def add_rows(self, rows, middle):
        between, after, totals = self.pick(INTERLUDES), [], list(map(sum, zip(*self.points, strict=True)))
        if self.trap == "message":
            between, self.remedies = ["sensor restarted again now"], [*self.remedies, "--skip-bad"]
        elif self.trap in ("code", "missing"):
            rows[middle][1] = self.pick(["-999", "-9999"] if self.trap == "code" else [".", "-", "***", "NA"])
            self.remedies.append(
                f"--missing {rows[middle][1]} --drop-missing" if self.trap == "code" else "--drop-missing"
            )
            del self.points[middle]
        elif self.trap == "per cent":
            rows[middle][1] = rows[middle][1].rstrip("%")
            self.remedies.append("--unit-signs ignore")
        elif self.trap == "thousands" and self.separator == "\t" and rows[0][0] == "1":
            self.points = [(x, 100 * y if x > 1 else 950) for x, y in self.points]
            rows = [[str(x), f"{int(y):,}".replace(",", ".")] for x, y in self.points]
            self.remedies.append("--decimal-mark ,")
        elif self.trap == "block":
            after = ["", "", "# run 2", *(self.joined(k, [str(k + 1), "7"]) for k in range(3))]
            self.remedies.append("--block 1")
        elif self.trap == "total":
            after = [self.joined("z", [str(totals[0]), f"{float(totals[1]):.2f}".replace(".", self.mark)])]
            self.remedies.append(f"--lines :{len(self.lines) + len(rows) + len(between)}")
        elif self.trap == "named total" and not self.is_labelled:
            after = [self.joint.join(["Total", f"{float(totals[1]):.2f}".replace(".", self.mark)])]
        lines = [self.joined(k, row) for k, row in enumerate(rows)]
        self.lines += [*lines[:middle], *(line.replace("|", self.joint) for line in between), *lines[middle:], *after]

    def joined(self, label, cells):
        return self.joint.join([f"x^{label}", *cells] if self.is_labelled else cells)

    def solution(self):
        count, (sum_x, sum_y) = len(self.points), map(sum, zip(*self.points, strict=True))
        sum_xx, sum_xy = sum(x * x for x, _ in self.points), sum(x * y for x, y in self.points)
        slope = Fraction(count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x**2)
        return [(sum_y - slope * sum_x) / count, slope]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "seed"), [*((5, seed) for seed in range(80)), *((15_000, seed) for seed in range(3))]
)
def test_the_right_fit_or_the_option_that_gives_it(count, seed):
    generator = random.Random(f"{count} {seed}")
    sample = Sample(generator, count)
    text = generator.choice(["\n", "\r\n"]).join([*sample.lines, ""])
    assert (len(text) > SMALL_BYTES) == (count > 5)
    command, remedies = "ls -", list(sample.remedies)
    while (result := lmscli(f"{command} --get rank", stdin=text, columns=500)).status:
        named = [remedy for remedy in remedies if remedy in result.text]
        assert result.status == 2 and named, f"{result.text}\n{text[:600]}"
        remedies.remove(named[0])
        command += f" {named[0]}"
    assert fractions(solved(f"{command} --get solution", stdin=text)) == sample.solution(), text[:600]
