"""SocialOmni: who speaks, when to come in and what to say."""

from roomread.tasks.socialomni.how import How
from roomread.tasks.socialomni.stream import Stream
from roomread.tasks.socialomni.when import When
from roomread.tasks.socialomni.who import Who

__all__ = ["How", "Stream", "When", "Who"]
