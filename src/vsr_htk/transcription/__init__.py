"""Recognition and forced alignment of new video with a model file."""
