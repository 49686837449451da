"""The recipe schema, its loader and provenance."""
