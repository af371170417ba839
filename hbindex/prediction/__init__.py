"""The three predictors: match, align and learned. Each takes only a topology, and returns its bonds' rotations."""
