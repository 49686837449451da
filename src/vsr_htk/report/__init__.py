"""Views of analyses, runs and sweeps: terminal summaries, HTML pages, tables and figures."""
