"""The worked problems that ship with the package."""

from pathlib import Path

from lmscli.errors import InputError, suggestion


def example_files() -> dict[str, Path]:
    """Return the examples' files by name. A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def example_file(name: str) -> Path:
    """Return the example with this name, or the only one whose name contains it. Raises InputError otherwise."""
    files = example_files()
    stem = name.removesuffix(".toml")
    if stem not in files:
        similar = [own for own in files if stem.casefold() in own]
        if len(similar) == 1:
            return files[similar[0]]
        guess = f"Did you mean {' or '.join(similar[:4])}?" if similar else suggestion(stem, files)
        raise InputError(f"There is no example called {name}.", f"{guess} lmscli example lists them.".strip())
    return files[stem]
