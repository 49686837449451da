"""The cache, parallel execution and progress reporting."""
