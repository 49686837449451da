"""The list of stages, and one module for each command."""
