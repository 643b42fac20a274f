"""Asking for verdicts."""

import json

from tests.support import lmscli

_WITHOUT_VERDICT = {2: "refused", 3: "undecided"}


def verdicts(command, *answers):
    """The verdicts, joined by spaces; or `refused` for exit status 2, and `undecided` for 3."""
    result = lmscli(command, "--json", *(part for answer in answers for part in ("--check", answer)))
    if result.status in _WITHOUT_VERDICT:
        assert "foreseen" not in result.text
        return _WITHOUT_VERDICT[result.status]
    found = [check["verdict"] for check in json.loads(result.out)["checks"]]
    assert result.status == ("wrong" in found)
    return " ".join(found)


def cases(table):
    """Each line of the table for a command is the verdicts, a colon, and the answers parted by &."""
    lines = ((command, line.strip()) for command, text in table.items() for line in text.strip().splitlines())
    return [(command, line.partition(": ")[2].split(" & "), line.partition(":")[0]) for command, line in lines]
