"""From generated tokens to a reply's text."""

from collections.abc import Sequence
from typing import Any

from roomread.models.hf.reasoning_markers import ReasoningMarkers
from roomread.wrappers import is_marker


def special_tokens(tokenizer: Any) -> dict[int, str]:
    """The text of each special token, by its id."""
    return {token_id: token.content for token_id, token in tokenizer.added_tokens_decoder.items() if token.special}


class ReplyDecoder:
    def __init__(self, tokenizer: Any, markers: ReasoningMarkers | None) -> None:
        self._tokenizer = tokenizer
        #: The template's markers of reasoning, if the parsers would not know them.
        self._unknown_markers = markers if markers and not markers.are_known_by_form else None
        self._hidden_tokens: set[int] = set()
        #: The special tokens that are decoded only to find the unknown markers.
        self._marker_pieces: list[str] = []
        for token_id, text in special_tokens(tokenizer).items():
            # The markers of reasoning and answers are special tokens in some vocabularies, and the parsers need them.
            if is_marker(text):
                continue
            if self._unknown_markers and self._unknown_markers.contain(text):
                self._marker_pieces.append(text)
            else:
                self._hidden_tokens.add(token_id)

    def decode(self, tokens: Sequence[int]) -> str:
        shown_tokens = [token for token in tokens if token not in self._hidden_tokens]
        text = str(self._tokenizer.decode(shown_tokens)).strip()
        if self._unknown_markers is None:
            return text
        reasoning, answer = self._unknown_markers.split(text)
        for piece in self._marker_pieces:
            answer = answer.replace(piece, "")
        return (reasoning + answer).strip()
