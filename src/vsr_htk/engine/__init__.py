"""The engines that execute a plan's HTK command lines.

`protocol` defines the interface, `subprocess_engine` and `builtin` implement it, and `selection`
chooses between them. `recogniser` exposes the built-in decoder for arrays in memory.
"""
