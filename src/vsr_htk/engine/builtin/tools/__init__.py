"""One module per HTK tool, each with a `run_tool(job, arguments)` function."""
