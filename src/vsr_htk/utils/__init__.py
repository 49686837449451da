"""Errors, text files, tables and sampling."""
