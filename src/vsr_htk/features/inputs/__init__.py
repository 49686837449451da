"""The inputs of feature extractors: ROI images, lip contours and supplied vectors."""
