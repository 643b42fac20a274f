"""Problems in TOML, alone and in sheets."""

import pytest

from tests.support import exact, lmscli, refused, solved

LS = 'command = "ls"\nA = "1 0; 1 1; 1 2"\nb = [6, 0, 0]\n'


@pytest.fixture
def write(tmp_path):
    def written(text, name="p.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    "matrix",
    ['"1 0; 1 0.1"', "[[1, 0], [1, 0.1]]", '["1 0", "1 1/10"]', '[[1, 0], ["2 - 1", 1e-1]]', '"""\n1 0\n1 .1\n"""'],
)
def test_ways_to_write_a_matrix(write, matrix):
    assert exact(solved("ls", write(f'A = {matrix}\nb = [1_0, "3 + 8"]\n'))["solution"]) == ["10", "10"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_editors_save_it(write, encoding):
    result = solved(
        "ls", write(f'title = "Größe"\n{LS}'.replace("\n", "\r\n").replace(" =", "\u00a0="), encoding=encoding)
    )
    assert (result["title"], exact(result["solution"])) == ("Größe", ["5", "-3"])


def test_paths_are_relative_to_the_file(write):
    write("x,y\n0,1\n1,3\n", "d.csv")
    assert exact(solved("ls", write('data = "d.csv"'))["solution"]) == ["1", "2"]


def test_flags_override_only_what_they_name(write):
    spec = write('var-x = "a"\ncov = "b"\n[set]\na = 4\nb = 2\n[check]\ncoefficients = 9\nintercept = 0\n')
    result = solved("linear-lms", spec, "--set", "a=8", "--check", "coefficients=1/4")
    assert [check["verdict"] for check in result["checks"]] == ["correct", "correct"]


def test_decimals_keep_their_digits_for_checking(write):
    spec = write(
        "A = 3\nb = 1\n[check]\nsolution = [0.330]\nsolution.theta1 = 0.33\n".replace("solution.theta1", '"solution.1"')
    )
    assert [check["verdict"] for check in solved("ls", spec, status=1)["checks"]] == ["wrong", "rounded"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("# nothing\n", "is empty"),
        (f"```toml\n{LS}```\n", "Markdown"),
        ("A = 1\n[check]\nb = 2\n", "move it above"),
        (LS + "degre = 1\n", "Did you mean degree?"),
        (LS + "noise-var = 1\nnoise_var = 2\n", "twice"),
        (LS + "noise_var = 1/2\n", "line 4"),
        (LS + "noise_var = nan\n", "not a finite number"),
        (LS + 'steps = "no"\n', "true or false"),
        (LS + 'residuals = "out.csv"\n', "Give it as the flag"),
        (LS + "[check]\nrss = 6\nnoise_var = 1\n", "noise_var is part of the problem"),
        (LS.replace('"ls"', '"wls"'), "a problem for wls"),
        (f"[[problem]]\n{LS}[[problem]]\n{LS}", "lmscli run"),
    ],
)
def test_refusals(write, text, says):
    assert says in refused("ls", write(text))


def test_one_bad_problem_does_not_stop_a_run(write):
    sheet = write(f'[[problem]]\ntitle = "1a"\n{LS}check.rss = 5\n[[problem]]\ncommand = "lss"\n[[problem]]\n{LS}')
    broken = write("A = ", "broken.toml")
    problems = solved("run", sheet, broken, status=2)["problems"]
    assert [problem["status"] for problem in problems] == [1, 2, 0, 2]
    assert exact(problems[2]["solution"]) == ["5", "-3"]
    shown = lmscli("run", sheet.parent)
    assert "4 problems: 1 without fault, 1 with a wrong answer, 2 with bad input." in shown.text
    assert "Did you mean ls?" in shown.err


def test_examples(write):
    assert "line-fit" in lmscli("example").out
    assert exact(solved("ls", write(lmscli("example line-fit").out))["solution"]) == ["9/10", "7/5"]
    assert "Did you mean line-fit?" in refused("example lime-fit")


def test_a_problem_file_may_come_on_standard_input():
    assert exact(solved("ls -", stdin=LS)["rss"]) == "6"
    assert exact(solved("ls -", stdin="# no command\n\n" + LS.partition("\n")[2])["rss"]) == "6"
    assert exact(solved("run -", stdin=LS)["problems"][0]["rss"]) == "6"
    assert exact(solved("project -", stdin='A = "1; 0"')["P"]) == [["1", "0"], ["0", "0"]]
    assert "standard input is not valid TOML" in refused("ls -", stdin='command = "ls"\nA = 1 2')


def test_a_table_that_opens_with_a_setting_is_still_a_table():
    assert exact(solved("ls -", stdin="# a log\nrate = 100\nx,y\n0,6\n1,0\n2,0\n")["rss"]) == "6"


def test_a_key_with_brackets_needs_quotes(write):
    assert '"var(X)" = 12' in refused("ls", write(f"{LS}[check]\nvar(X) = 12\n"))
