"""Run and sweep directories, typed results, model files and their migrations."""
