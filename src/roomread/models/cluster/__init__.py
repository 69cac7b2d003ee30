"""Many copies of a model, on Ray."""
