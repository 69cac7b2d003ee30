"""Datasets from folders and from the Hub, and building them."""
