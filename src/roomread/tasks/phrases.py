"""The phrases that the parsers of replies know, in the languages that models reply in."""

import re

#: What a label may not touch. Chinese, Japanese and Korean are left out: they write "答案是B".
LETTERS = r"0-9A-Za-z\u00c0-\u024f\u0370-\u04ff"
#: The scripts that put no spaces between words.
UNSPACED = r"\u3040-\u30ff\u4e00-\u9fff"
#: What stands for each character of an option that a reply quotes.
HIDDEN = "¤"
JSON_KEYS = ("final_answer", "answer", "correct_answer", "choice", "option", "selected_option", "letter", "答案")

#: The word "option", which may stand before a label.
OPTION = r"(?:\b(?:option|choice|letter|opción|opção|opzione|вариант)|选项|選項|選択肢)"
#: Chinese also writes "option" after the label.
SUFFIX = r"(?: ?(?:选项|選項|项|項))?"
#: What joins two labels, as in "A or B" and "A/B".
JOINER = (
    r" ?(?:,? (?:or|and|ou|oder|und|o|y|или)(?: maybe| possibly| perhaps)? |[,/&、]|,?(?:或者?|还是|還是)|[和与與及])"
    r" ?(?:[Oo]ption |选项 ?|選項 ?)?"
)

_ANSWER = r"answer|choice|option|guess|respuesta|réponse|antwort|resposta|risposta|antwoord|jawaban|ответ"
_RIGHT = r"final|correct|right|best|most \w+|correcta|correcte|correta|corretta|finale"
_IS = r"is|was|(?:would|should|must|will|has to|seems to|appears to) be|es|est|ist|lautet|é|è|adalah"
_SURELY = r"(?:(?:clearly|definitely|probably|most likely|likely|therefore|thus|actually|then|indeed) )?"
_BEFORE = (
    rf"\b(?:(?:{_RIGHT}) )?(?:{_ANSWER})(?: (?:{_RIGHT}|here|to (?:this|the) question))?[\"']?"
    rf"(?: (?:{_IS})\b ?:?| ?(?:[:=–—]|-(?!\d))|\n)",
    rf"\b(?:{_RIGHT}) (?:\w+ )?(?:{_IS})\b ?:?",
    r"\b(?:I(?:'d|'ll|'m| would| will| am)? )(?:choose|chose|pick|select|say|answer|go with|going with)\b:?",
    r"\b(?:I (?:think|believe)|so|therefore,?|thus,?|actually,?) it(?:'s| is| must be)",
    r"^it(?:'s| is)(?= \(?[A-Z]\b)",
    r"(?:最终|最終|正确|正確)?(?:答案|答え|正解|回答|정답|답)(?:应该|應該|应)?(?:是|为|為|は|은|选)?:?",
    # "选项A" alone only names an option, as a review of each one does.
    r"(?:最终|最終)?(?:选项|選項)(?:应该|應該|应)?[是为為]:?|(?:最终|最終|正确|正確|最佳|(?m:^))的?(?:选项|選項):",
    r"(?:正确|正確|最[合符恰贴准可][\u4e00-\u9fff]{1,6})的[是为為]:?|(?:正确|正確|最佳)(?:选项|選項)(?:应该|應該|应)?[是为為]?:?",
    r"(?:应该|應該|所以|因此|我认为|我認為|我觉得|我覺得)是|(?:倾向于|傾向於|对应|對應)",
    r"(?<![不候])(?:最终|最終)?(?:选择|選擇|选|選)(?![项項択])[是为為]?:?",
)
#: A cue before a label, as in "The answer is B".
ANSWER_BEFORE = re.compile(
    rf"(?:{'|'.join(_BEFORE)})\s*{_SURELY}(?:(?:the |la |l'|die |a )?{OPTION} ?|la (?=[A-Z]\b))?", re.IGNORECASE
)
_CHINESE_RIGHT = (
    r"(?:的?(?:说法|描述))?(?:[才最更是为為]|显然|完全|比较|应该){0,4}"
    r"(?:正确|正確|[对對]|一致|相符|最佳|合适|合適|合理|恰当|准确|贴切|符合[^\W不吗]{0,8}|[与和][^\W不]{1,8}(?:相符|一致))"
    r"的?(?:答案|选项|選項)?(?![\w?])"
)
#: A cue after a label, as in "B is correct".
ANSWER_AFTER = (
    rf" (?:{_IS}|seems) {_SURELY}(?:the |my )?(?:correct|right|best|answer|most (?:likely|accurate|appropriate))\b"
    r"| (?:fits|matches) best\b| best (?:fits|matches|describes|explains)\b"
    rf"|{SUFFIX}[ .:、(“\"]{{0,3}}(?:{HIDDEN}+[ .。:,()”\"-]{{0,3}})?{_CHINESE_RIGHT}"
)
#: After "C is right", more words that make it a sentence about someone.
PREDICATE = re.compile(r"[ -](?!(?:answer|option|choice|one|because|since|as|given|based|here)\b)[a-z]")
FINAL = re.compile(r"final|最终|最終", re.IGNORECASE)
#: Words that announce a change of mind.
CORRECTION = re.compile(
    r"\b(?:wait|actually|correction|on second thought|on reflection|reconsider)|更正|改为|改选", re.IGNORECASE
)

#: Words that, in the clause before a statement, deny it or make it a supposition.
DENIED = re.compile(
    r"\b(?:not|never|cannot|if|whether|unless|neither|nor|wrong|incorrect|tempting|doubt|unlikely)\b|n't\b"
    r"|不(?![难難过過])|[错錯][误誤]|排除|干[扰擾]|是否|有人|可能[会會]|容易|[误誤别別]$|[没沒]有?$|[而并並]非|例如",
    re.IGNORECASE,
)
#: Words that make a choice one of several, as in "another option is B". Before a rating, they often name a person.
TENTATIVE = re.compile(r"\b(?:worst|first|second|another|other|might|could|example|format)\b|格式", re.IGNORECASE)
#: A Chinese supposition reaches past its comma.
SUPPOSED = re.compile(r"(?:如果|假如|假设|假設|若(?!干)|要是)(?:(?!但|所以|因此)[^.!?;\n。])*$")
CLAUSE_START = re.compile(
    r"[.!?;:\n。]|, (?![A-Z\d]\b)|\b(?:but|so|therefore|thus|hence)\b|\band (?=I\b|the |my |$)"
    r"|(?<=[^\x00-\x7f]),|,(?![\x00-\x7f])|但|所以|因此"
)

_RULED_OUT = (
    r"不(?:太|够|夠|大|是很)?(?:[对對](?![劲勁])|正[确確]|[符合选選]|相符|一致|成立|可能|[准準]确|恰当|贴切|像|行)"
    r"|[错錯][误誤的了]|(?<![没沒不])[错錯](?!\w)|排除|干[扰擾]|有[误誤]|矛盾|无关|無關|不充分|[没沒]有(?:依据|根据|体现)"
    r"|(?:不是|[并並]非)(?:正[确確]|答案|最|[对對]的|(?!\w))|間違|違い|ではな|ではあり"
)
RULED_OUT = re.compile(_RULED_OUT)
#: Words from which on a sentence is no longer about the option that it began with.
OTHER_SUBJECT = re.compile(r"其[他它余餘]|[别別]的|另|因[为為]|由于|而")
#: Words that, after a label or an option's text, retract it: in its own clause, or as a bare verdict after that.
REJECTED = re.compile(
    r"[\s:,.)\"'”-]{0,8}(?:(?:is|was|seems|would be) (?:\w+ )?(?:not|wrong|incorrect|unlikely|tempting|false)\b|isn't\b"
    r"|\(?(?:incorrect|wrong)\b(?![ -][a-z])|can be (?:ruled out|eliminated|excluded)\b)"
    rf"|[ )\"”]{{0,2}}(?![她他])(?:(?!{OTHER_SUBJECT.pattern})[{UNSPACED}]){{0,20}}?(?:{_RULED_OUT})"
    r"|[\s:,.。(\"”-]{1,8}(?:[这這该該此](?:个|一)?(?:选项|项|说法)?)?(?:显然|明显|可以|应该?|[也是可]){0,3}"
    rf"(?:{_RULED_OUT})(?:[的项項]|题意|合|理|适|确|答案){{0,3}}(?![\w{HIDDEN}]| [A-Z(])",
    re.IGNORECASE,
)
#: Words that, after a label, only say what the option is, or what would follow from it.
DISCUSSED = re.compile(r" ?(?:[的吗嗎会會则則中]|说|說|提到|描述|表示|认为|意味|是[指说說否]|指的)")
#: "选项A:" heads a remark on that option.
REVIEW_HEADING = re.compile(r"(?:选项|選項) ?\w{1,2} ?:|\w{1,2} ?(?:选项|選項|项|項) ?:")
#: A sentence that names an option in these ways does not choose it.
ONLY_NAMED = (
    r"(?<![(\[])(?:选项|選項) ?\(?{label}|{label}\)? ?(?:选项|選項)"
    r"|(?i:\b(?:consider|look at|examine|start with) option)"
)
#: What shows that a letter or a number stands alone, and starts no phrase.
ENDS_LABEL = re.compile(rf" ?(?:$|[.,:;!?/(、。–—]|- |[^\x00-\u024f{UNSPACED}])")
UNSPACED_START = re.compile(f" ?[{UNSPACED}]")
#: Words that can follow a label, but not an article or a count.
GOES_ON = re.compile(
    r" (?:because|since|as|given|based|or|and|but|porque|parce|car|weil|perché)\b| ?(?:因[为為]|です|吧|[没沒][错錯])"
)
#: "B, and C is wrong" names one answer; "B and C" names two.
STARTS_CLAUSE = (
    r" (?:(?:is|are|was|were) (?:\w+ )?(?:not|wrong|incorrect|unlikely)|isn't|aren't|does)"
    rf"| ?(?!都|均)[{UNSPACED}]{{0,8}}?(?:{_RULED_OUT})"
)

# These three are matched against words in lower case, with punctuation removed and a bar for each quoted option.
REASON = re.compile(r"^([^|]*\|).*?(?:\b(?:because|since)\b|因[为為]).*")
DOUBT = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|t|if|whether|either|or|rather|instead|than|except|unlikely|wrong|"
    r"incorrect|false|doubt|without|eliminate|exclude|ruled?|nicht|kein|pas|não|non|не)\b|ない"
    r"|[不没沒错錯未或吗嗎]|[并並而]非|排除|干[扰擾]|有[误誤]|矛盾|无关|是否|还是|如果|假[如设設]|提到|[说指]的是|描述的是|先看"
)
REFUSAL = re.compile(
    r"\b(?:(?:cannot|can t|can not|unable to|impossible to|hard to) (?:be )?(?:tell|say|see|determined?|answer|know)"
    r"|not sure|don t know|do not know|none of|not enough information)\b|[无無]法|不确定|不知道|难以(?:判断|确定)"
)
