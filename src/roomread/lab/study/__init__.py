"""Turning a folder of one's own clips, subtitles and ratings into an emotion dataset."""
