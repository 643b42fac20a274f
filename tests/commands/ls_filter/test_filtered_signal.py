"""--residuals of the filters, and the sums of long signals."""

import csv
import io

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.support import floats, lmscli, refused, solved


def columns(command, *more):
    result = lmscli(command, *more, "--residuals", "-")
    assert result.status == 0, result.text
    header, *rows = csv.reader(io.StringIO(result.out))
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def numbers(cells):
    return np.array([float(cell or "nan") for cell in cells])


@pytest.fixture
def recording(tmp_path):
    """A file whose later cells have more places and more digits, with some that only the row reader takes."""
    random = np.random.default_rng(5)
    x = np.concatenate([random.normal(size=150).round(1), (1e5 * random.normal(size=150)).round(6)])
    d = (lfilter([1, -0.5], [1], x) + random.normal(size=300)).round(3)
    x[[0, 77, 78, 299]] = 0.25
    lines = [f"{'1/4' if own == 0.25 else own},{other}" for own, other in zip(x, d, strict=True)]
    (path := tmp_path / "signals.csv").write_text("\n".join(["x,d", *lines]))
    return path, x, d


def in_blocks(monkeypatch):
    monkeypatch.setattr("lmscli.inputs.tables.layout.body.SMALL_BYTES", -1)
    monkeypatch.setattr("lmscli.inputs.tables.sums.streaming.block_size", lambda body: 500)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["wiener --taps 1", "wiener --taps 40", "ls-filter --taps 5 --x 2*x+1"])
def test_blocks_give_exactly_what_rows_do(recording, monkeypatch, options):
    by_rows = solved(options, recording[0]), columns(options, recording[0])
    in_blocks(monkeypatch)
    assert (solved(options, recording[0]), columns(options, recording[0])) == by_rows


@pytest.mark.slow
@pytest.mark.parametrize("is_long", [False, True])
def test_the_output_is_the_input_through_the_taps(recording, monkeypatch, is_long):
    path, x, d = recording
    if is_long:
        in_blocks(monkeypatch)
    for options, signal, target, delay, blank in [
        ("wiener --taps 3", x, d, 0, 0),
        ("ls-filter --taps 3", x, d, 0, 2),
        ("wiener --taps 3 --x x --ahead 2", x, x, 2, 0),
        ("wiener --taps 2 --x atan(x)", np.arctan(x), d, 0, 0),
    ]:
        expected = lfilter([0] * delay + floats(solved(options, path)["taps"]), [1], signal)
        expected[:blank] = np.nan
        written = columns(options, path)
        assert np.allclose(numbers(written["fitted"]), expected, equal_nan=True)
        assert np.allclose(numbers(written["residual"]), target - expected, equal_nan=True)


def test_typed_samples_are_written_with_a_row_for_each():
    written = columns("ls-filter --x '1 2 0 -1 3' --d '0 1 2 1 -1' --taps 2")
    assert list(written) == ["x", "d", "fitted", "residual"]
    assert np.allclose(numbers(written["residual"]) * 83, [np.nan, 13, 2, 77, 17], equal_nan=True)


def test_the_samples_are_not_written_over(recording):
    before = recording[0].read_text()
    assert "would be overwritten" in refused("wiener --taps 2", recording[0], "--residuals", recording[0])
    assert recording[0].read_text() == before
