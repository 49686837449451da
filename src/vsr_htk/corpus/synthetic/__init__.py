"""A seeded corpus of rendered talking faces whose viseme classes are known."""
