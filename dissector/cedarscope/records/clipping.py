"""Bounds the length of text that is kept or shown."""


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."
