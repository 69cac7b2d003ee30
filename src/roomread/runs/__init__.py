"""The run folder, and the three steps over it: asking, judging and scoring."""
