"""A psychologist's tools: importing a study, the rating page, and output for a journal."""
