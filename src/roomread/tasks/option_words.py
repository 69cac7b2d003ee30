"""The phrases that the option parser knows, in the languages that models reply in."""

import re

#: What a label may not touch. Chinese, Japanese and Korean are left out: they write "答案是B".
LETTERS = r"0-9A-Za-z\u00c0-\u024f\u0370-\u04ff"
UNSPACED = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
JSON_KEYS = ("final_answer", "answer", "correct_answer", "choice", "option", "selected_option", "letter", "答案")

OPTION = r"(?:\b(?:option|choice|letter|opción|opção|opzione|вариант)|选项|選項|選択肢)"
JOINER = r"\s*(?:,? (?:or|and|ou|oder|und|o|y|или)(?: maybe| possibly| perhaps)? |[,/&、]|或者?|和)\s*(?:[Oo]ption )?"

_ANSWER = r"answer|choice|option|guess|respuesta|réponse|antwort|resposta|risposta|antwoord|jawaban|ответ"
_RIGHT = r"final|correct|right|best|most \w+|correcta|correcte|correta|corretta|finale"
_IS = r"is|was|(?:would|should|must|will|has to|seems to|appears to) be|es|est|ist|lautet|é|è|adalah"
_SURELY = r"(?:(?:clearly|definitely|probably|most likely|likely|therefore|thus|actually|then|indeed) )?"
_BEFORE = (
    rf"\b(?:(?:{_RIGHT}) )?(?:{_ANSWER})(?: (?:{_RIGHT}|here|to (?:this|the) question))?[\"']?"
    rf"(?: (?:{_IS})\b ?:?| ?[:=–—-]|\n)",
    rf"\b(?:{_RIGHT}) (?:\w+ )?(?:{_IS})\b ?:?",
    r"\b(?:I(?:'d|'ll|'m| would| will| am)? )(?:choose|chose|pick|select|say|answer|go with|going with)\b:?",
    r"\b(?:I (?:think|believe)|so|therefore,?|thus,?|actually,?) it(?:'s| is| must be)",
    r"^it(?:'s| is)(?= \(?[A-Z]\b)",
    r"(?:最终|最終|正确|正確)?(?:答案|选项|選項|答え|正解|回答|정답|답)(?:应该|應該|应)?(?:是|为|為|は|은|选)?:?",
    r"(?<!不)(?:选择|選擇|选|選)(?![项項択])",
)
ANSWER_BEFORE = re.compile(
    rf"(?:{'|'.join(_BEFORE)})\s*{_SURELY}(?:(?:the |la |l'|die |a )?{OPTION} ?|la (?=[A-Z]\b))?", re.IGNORECASE
)
ANSWER_AFTER = (
    rf" (?:{_IS}|seems) {_SURELY}(?:the |my )?(?:correct|right|best|answer|most (?:likely|accurate|appropriate))\b"
    r"| (?:fits|matches) best\b| best (?:fits|matches|describes|explains)\b|(?:是|为)?正确"
)
FINAL = re.compile(r"final|最终|最終", re.IGNORECASE)
CORRECTION = re.compile(r"\b(?:wait|actually|correction|on second thought|on reflection|reconsider)", re.IGNORECASE)

#: Words that, before a declaration, make it someone else's answer or a supposition.
DISOWNED = re.compile(
    r"\b(?:not|never|cannot|if|whether|unless|neither|nor|wrong|incorrect|worst|tempting|first|second|another|"
    r"other|might|could|example|format|doubt|unlikely)\b|n't\b|不|错误|排除",
    re.IGNORECASE,
)
#: Words that, after a label, retract it.
REJECTED = re.compile(
    r"[\s:,.-]*(?:(?:is|was|seems|would be) (?:\w+ )?(?:not|wrong|incorrect|unlikely|tempting|false)\b|isn't\b"
    r"|(?:incorrect|wrong)\b|不|是错|错)",
    re.IGNORECASE,
)
GOES_ON = re.compile(r" (?:because|since|as|given|based|or|and|but|porque|parce|car|weil|perché)\b")
#: "B, and C is wrong" names one answer; "B and C" names two.
STARTS_CLAUSE = r" (?:(?:is|are|was|were) (?:\w+ )?(?:not|wrong|incorrect|unlikely)|isn't|aren't|does)"

# These three are matched against words in lower case, with punctuation removed.
REASON = re.compile(r"(?<=\|).*?\b(?:because|since)\b")
DOUBT = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|t|if|whether|either|or|rather|instead|than|except|unlikely|wrong|"
    r"incorrect|false|doubt|without|eliminate|exclude|ruled?|nicht|kein|pas|não|non|не)\b|不|没|错|ない"
)
REFUSAL = re.compile(
    r"\b(?:(?:cannot|can t|can not|unable to|impossible to|hard to) (?:be )?(?:tell|say|see|determined?|answer|know)"
    r"|not sure|don t know|do not know|none of|not enough information)\b|无法"
)
