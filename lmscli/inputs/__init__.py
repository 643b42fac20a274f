"""Text, TOML and data tables, into values and streams of rows."""
