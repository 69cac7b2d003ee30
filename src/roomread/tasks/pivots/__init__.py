"""PIVOTSBench: how two people relate."""

from roomread.tasks.pivots.evidence import Cues, Keyframe
from roomread.tasks.pivots.scoring import Scoring

__all__ = ["Cues", "Keyframe", "Scoring"]
