"""Judging the answers given with --check, and naming the slip behind a wrong one."""
