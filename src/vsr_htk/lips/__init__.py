"""Lip contours: pixel classifiers, image forces and snakes."""
