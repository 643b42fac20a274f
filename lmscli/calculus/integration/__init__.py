"""The rules that put one integral or sum in closed form, and the numeric check of each result."""
