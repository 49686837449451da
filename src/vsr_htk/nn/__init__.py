"""Network definitions, training and inference."""
