"""LaTeX and Markdown."""

import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from lmscli.engine import registry
from lmscli.render.latex import to_latex
from lmscli.render.markdown import to_markdown
from lmscli.report.document import Display, Grid, Heading, Math, Notation, Paragraph, Tabular
from tests.support import lmscli

NAMES = [
    r"\input{x} \\ \(",
    "$a$ 50% #1 & ~b^c",
    "_a_ *b* **c** ~~d~~ a_b",
    "} { | `code` |",
    "<b>x</b> &amp; <http://example.org>",
    "[a](b) ![c](d) www.example.org",
    "1. one",
    "- two --three",
    "Время 時間 größe é ą",
    "＼input ＜b＞",
]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def holding(name):
    formula = [Notation(f"estimate of {name} = "), Math(f"2*{{{name}}}^2 + a_1*b_2"), name]
    return [
        Heading(name, 1),
        Paragraph(name),
        Paragraph(name, "•"),
        Tabular([name, "b"], [[[name], formula]]),
        Display([*formula, Grid([[f"{{{name}}}", "1"]])]),
    ]


def inline_parts(markdown):
    return [token.children for token in PARSER.parse(markdown) if token.type == "inline"]


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_in_markdown(name):
    parts = inline_parts(to_markdown(holding(name)))
    assert {child.type for children in parts for child in children} <= {"text", "softbreak"}
    texts = ["".join(child.content for child in children) for children in parts]
    shown = name.replace("＼", "\\").replace("＜", "<").replace("＞", ">")
    assert texts[:6] == [shown, shown, shown, shown, "b", shown]
    assert texts[6][0] == texts[6][-1] == "$"


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_in_latex(name):
    tex = re.sub(r"\\[^A-Za-z]", "", to_latex(holding(name)).partition("\\begingroup")[2])
    assert not re.search(r"\\input|%|#|~", tex)
    assert (tex.count("{"), tex.count("&")) == (tex.count("}"), 3)
    assert re.sub(r"\\lmstext\{[^}]*\}", "", tex).isascii()


def test_markdown_formulas_survive_a_reader_that_knows_no_mathematics():
    cell = [Math("if(x < 1, abs(x)*a_1, 2*y)"), Notation(" ‖θ̂1‖ θ̂2 E[x](y)")]
    written = to_markdown([Tabular(["a", "b"], [[["c"], cell]])])
    (only,) = inline_parts(written)[-1]
    assert f"| {only.content} |" in written


def test_a_fraction_and_a_matrix():
    tex = lmscli('project --A "1 0; 1 1; 1 2" --format latex').out
    assert r"P = \begin{bmatrix} \frac{5}{6} & \frac{1}{3} & -\frac{1}{6} \\[3pt]" in tex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_within_the_margins(tmp_path):
    (tmp_path / "sheet.toml").write_text(
        '[[problem]]\ntitle = "50% & $5 for {a_b}"\ncommand = "ls"\nA = "1; 1"\nb = "1 2"\ncheck = {rss = 1}\n'
        '[[problem]]\ncommand = "ls"\nA = "1 \\\\"\n'
    )
    runs = [registry.load(name).example.removeprefix("lmscli ") + " --steps --verify" for name in registry.NAMES]
    runs += [
        'ls --x "0 1 2 3" --y "1 3 2 6" --digits 150 --check "solution=1 7/5"',
        'ls --A "1; 1; 1" --b "1 0 0" --digits 4000',
        'project --A "1 0; 1 1; 1 2; 1 3; 1 4; 1 5; 1 6; 1 7; 1 9; 1 11; 1 17" --steps',
        'linear-lms --var-theta sigma^2 --noise-var "alpha beta gamma delta" --steps',
        'mmse --model "T ~ Uniform(4,10); W ~ Uniform(-1,1); X = T + W" --estimate T --from X --steps',
    ]
    fragments = [lmscli(run, "--format", "latex").out for run in runs]
    fragments += [lmscli("run --format latex", tmp_path / "sheet.toml").out]
    fragments += [to_latex(holding(name)) for name in [*NAMES, "long" * 60]]
    assert all(fragments)
    opening = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
    (tmp_path / "page.tex").write_text(opening + "\n".join(fragments) + "\n\\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120)
    assert re.findall(r"(?m)^(?:!.*\n.*|Overfull.*)", done.stdout) == []
    assert done.returncode == 0
