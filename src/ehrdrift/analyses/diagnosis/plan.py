"""The jobs of the diagnosis."""

TABLES = ("findings",)
