"""A finished document as rich tables, JSON, LaTeX, Markdown or a plot."""
