"""Mathematics in TeX, as LaTeX, KaTeX and MathJax all read it. What the user wrote never becomes a command."""
