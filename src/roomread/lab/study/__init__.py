"""Turning a folder of one's own clips, subtitles and ratings into a dataset.

`importing` (emotions) and `relationships` are the two entry points. An import takes these steps:

1. `inventory` sorts the folder's files, and `vocabulary` reads the study's emotions and scales.
2. `transcripts` finds the utterances, in tables (`utterances`) or in `scripts`: subtitles (`cues`), ELAN and Praat
   (`annotations`), or a recogniser's draft. `media_files` gives each its clip or still.
3. `rating_files` reads ratings of any shape into the common form of `answers`.
4. Whatever is unclear goes into the `workbook`, and the import stops until the user has filled it in.
5. `screening` flags careless participants, and `output` writes the dataset. `readings` says how each file was read.
"""
