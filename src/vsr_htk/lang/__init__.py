"""Phone sets, text normalisation, lexicons, viseme maps, grammars and n-grams."""
