"""The clinical concepts of the simulated hospital."""

CONCEPTS: dict[str, list[str]] = {}
