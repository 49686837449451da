"""Video and audio decoding, and mouth localisation in each frame."""
