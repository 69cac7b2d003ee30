"""Collecting ratings: what participants are shown, and what is kept of their answers."""
