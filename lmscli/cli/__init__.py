"""The Typer app. Only this layer prints or exits."""
