"""Describes the study file from its models, for editors and for readers. No job imports this."""
