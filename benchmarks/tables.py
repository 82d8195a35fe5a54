"""Markdown tables, printed one row at a time. This module imports no numerical library."""


def print_row(*cells: object) -> None:
    """Print one table row immediately."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def is_selected(name: str, filters: tuple[str, ...]) -> bool:
    """Return whether the row `name` contains one of `filters`, or there are none."""
    return not filters or any(substring in name for substring in filters)
