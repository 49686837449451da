"""Confusion matrices, the files that hold them, and their statistics."""
