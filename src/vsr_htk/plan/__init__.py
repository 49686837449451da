"""The training, alignment and decoding plans, and their executor."""
