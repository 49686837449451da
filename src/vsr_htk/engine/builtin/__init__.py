"""The built-in engine, which runs HTK command lines in Python."""
