"""The reports of wiener and ls-filter."""
