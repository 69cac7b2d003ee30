"""What models wrap their answers in: reasoning before them, and marks around them.

The metrics that read a judge's reply each carry a copy of this file, since the Hub serves them without roomread.
"""

import re

_WORD = "(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)"
# Makers set their own name before the word or a code after it: <mm:think>, <longcat_think>, <think:6124c78e>.
_NAMESPACE = r"(?:[\w.-]{1,40}:){0,3}"
_NAME = rf"{_NAMESPACE}(?:{_WORD}|(?!(?:no|non|not|end|stop)[_-])[a-z\d]{{1,40}}[_-]think(?:ing)?)(?::[\w-]{{1,40}})?"
_ATTRIBUTES = r"""(?: [\w-]{1,40}=["'][^<>\n]{0,80}["'])?"""
_BAR = "[|｜]?"


def _edge(words: str) -> str:
    """A name that says which end it marks, such as `begin_of_thought` or `think_end`."""
    return rf"{_NAMESPACE}(?:(?:{words})[_▁](?:of[_▁])?{_WORD}|{_WORD}[_▁](?:{words}))"


# Some models head each message with its channel, its kind or whom it is for. A server may drop the special tokens.
_OPEN = re.compile(
    rf"<{_BAR}(?:{_NAME}|{_edge('begin|start')}){_ATTRIBUTES}{_BAR}>|◁{_NAME}▷|\[{_NAMESPACE}think\]|<\|channel>"
    r"|<\|channel\|>(?:analysis|commentary)|\A(?-i:analysis(?=[A-Z]))|\A ?to=self",
    re.IGNORECASE,
)
_CLOSE = re.compile(
    rf"<{_BAR}(?:/{_NAME}|{_edge('end|stop')}){_BAR}>|◁/{_NAME}▷|\[/{_NAMESPACE}think\]|<channel\|>"
    r"|<\|channel\|>final[^<]{0,20}(?:<\|constrain\|>\w+)?<\|message\|>|assistantfinal"
    r"|<\|content(?:_text)?\|>|(?:\A ?|assistant )to=user(?:<\|message\|>)?",
    re.IGNORECASE,
)
_ENDS_TURN = re.compile(
    r"<\|(?:return|end|eot|im_end|end_message|content_model_end_sampling)\|>|<turn\|>"
    r"|<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE)\|>"
)
_STYLED = re.compile(r"\\(?:text|textbf|textit|texttt|mathrm|mathbf)\{([^{}]*)\}")
_MATH = re.compile(r"\$\$?([^\s$]{1,80})\$\$?(?!\d)|\\[(\[] ?([^\s$]{1,80}?) ?\\[)\]]")
_BOXED = re.compile(r"\\(?:boxed|fbox)\{([^{}]*)\}|<\|begin_of_box\|>([^<]*)(?:<\|end_of_box\|>|\Z)")
_TAGGED = re.compile(r"<answer>((?:(?!</?answer>).)*)(?:</answer>|\Z)", re.IGNORECASE | re.DOTALL)
_OTHER_MARKERS = ("<|channel|>", "<|message|>", "<|begin_of_box|>", "<|end_of_box|>", "<answer>", "</answer>")


def is_marker(token: str) -> bool:
    """Whether a special token must stay in a decoded reply, so that this file can read it."""
    return token in _OTHER_MARKERS or has_reasoning(token)


def has_reasoning(reply: str) -> bool:
    return bool(_OPEN.search(reply) or _CLOSE.search(reply))


def holds_reasoning(reply: str) -> bool:
    """A model whose thinking is off may still write the markers, with nothing between them."""
    words = _OPEN.sub("", _CLOSE.split(reply)[0]).strip().removeprefix("thought")
    return has_reasoning(reply) and bool(words)


def unclosed_marker(text: str) -> str | None:
    """The marker that opened the reasoning within which a text ends, if it does."""
    opening = _OPEN.search(_CLOSE.split(text)[-1])
    return opening[0] if opening else None


def starts_within_reasoning(reply: str) -> bool:
    """Some chat templates write the opening marker themselves, so that a reply holds only the closing one."""
    first, *others = _CLOSE.split(reply)
    return bool(others and first.strip()) and not _OPEN.search(first)


def without_reasoning(reply: str) -> str:
    """What stands outside the reasoning. Reasoning that was cut off is no answer either."""
    *closed, last = _CLOSE.split(reply)
    kept = [piece[: opening.start()] for piece in closed if (opening := _OPEN.search(piece))]
    return _ENDS_TURN.sub("", "\n".join([*kept, _OPEN.split(last)[0]])).strip()


def with_marks_as(text: str, before: str, after: str = "\n") -> str:
    """Each answer that is boxed or tagged, between `before` and `after` and without its LaTeX."""

    def marked(answer: str) -> str:
        return f"{before}{answer.strip()}{after}"

    text = _MATH.sub(lambda match: match[1] or match[2], _STYLED.sub(r"\1", _STYLED.sub(r"\1", text)))
    # Where the tags hold a box, the box is the answer.
    text = _TAGGED.sub(lambda match: match[1] if _BOXED.search(match[1]) else marked(match[1]), text)
    return _BOXED.sub(lambda match: marked(match[1] or match[2] or ""), text)


def open_answer(reply: str) -> str:
    """A reply in a model's own words, as a judge is to see it."""
    text = without_reasoning(reply)
    return with_marks_as([text, *_TAGGED.findall(text)][-1], "", "").strip()
