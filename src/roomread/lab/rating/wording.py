"""What participants read, in English and in Chinese."""

from collections.abc import Mapping

LANGUAGES = ("en", "zh")

#: Each text, in the order of `LANGUAGES`.
_TEXTS = {
    "title": ("Rating study", "评分研究"),
    "code": ("Participant code", "被试编号"),
    "code_help": ("Enter the same code to go on later.", "以后输入同一编号即可继续。"),
    "continue": ("Continue", "继续"),
    "agree": ("I agree to take part", "我同意参加"),
    "decline": ("I do not agree", "我不同意"),
    "declined": ("Nothing has been saved. You may close this page.", "未保存任何内容。您可以关闭此页面。"),
    "instructions": (
        "Watch or read each item to its end. Choose your answer, and then confirm it. Back corrects your last answer.",
        "请完整观看或阅读每一项。选好答案后请确认。按“返回”可修改上一个答案。",
    ),
    "keys": (
        "On a keyboard: Tab and the arrow keys move, Space chooses, Enter confirms, and R plays the clip again.",
        "使用键盘时：Tab 和方向键移动，空格键选择，回车键确认，R 键重播。",
    ),
    "start": ("Start", "开始"),
    "not_you": ("Not you?", "不是您？"),
    "play": ("▶ Play", "▶ 播放"),
    "replay": ("↻ Replay", "↻ 重播"),
    "reveal": ("Go on to the next line", "继续下一句"),
    "saved": ("Saved. You can go back until you have seen the next line.", "已保存。看到下一句之前，您可以返回修改。"),
    "wait": ("The answers open once the clip has played.", "片段播放完毕后即可作答。"),
    "confirm": ("Confirm", "确认"),
    "back": ("Back", "返回"),
    "cancel": ("Keep my answer", "保留原答案"),
    "unplayable": ("The clip did not play.", "片段无法播放。"),
    "skip": ("Skip it", "跳过"),
    "offline": ("No connection. Keep this page open; it is trying again.", "连接中断。请勿关闭页面，正在重试。"),
    "thanks": ("That was the last one. Thank you.", "已全部完成，谢谢！"),
    "completion": ("Your completion code", "您的完成码"),
    "recognition": ("What does {} feel in the marked line?", "在标出的这句话中，{}是什么情绪？"),
    "prediction": ("What will {} feel when they next speak?", "{}接下来说话时会是什么情绪？"),
    "listener": ("the listener", "听者"),
    "several": ("Choose all that apply.", "可多选。"),
    "relationship": ("How does {} relate to {}?", "{}与{}的关系如何？"),
    "grade": ("Grade the marked line.", "请为标出的台词评分。"),
    "correct": ("Is the marked answer right?", "标出的回答正确吗？"),
    "yes": ("yes", "是"),
    "no": ("no", "否"),
    "context": ("So far", "前文"),
    "question": ("Question", "问题"),
    "reference": ("Reference", "参考"),
    "candidate": ("To grade", "待评"),
}
#: Each relationship dimension's name, and what -2 and +2 mean.
POLES = {
    "P": (("Power", "at the other's mercy", "wholly in charge"), ("权力", "完全受制于对方", "完全主导")),
    "I": (("Involvement", "as with a stranger", "deeply intimate"), ("投入", "如同陌生人", "极为亲密")),
    "V": (("Valence", "hostile", "joyful and safe"), ("效价", "充满敌意", "愉快安心")),
    "O": (("Objective", "purely about a task", "purely social"), ("目的", "纯为任务", "纯为交往")),
    "T": (("Permanence", "only this once", "with no end in sight"), ("持久性", "仅此一次", "长久持续")),
    "S": (("Stance", "wholly opposed", "wholly on one side"), ("立场", "完全对立", "完全合作")),
}
#: The Chinese for what a scale's ends mean.
CHINESE_ENDS = {
    "very unpleasant": "非常不愉快",
    "very pleasant": "非常愉快",
    "very calm": "非常平静",
    "very aroused": "非常激动",
    "not at all in control": "完全失控",
    "fully in control": "完全掌控",
    "very weak": "非常弱",
    "very strong": "非常强",
    "not at all": "完全没有",
    "extremely": "极其强烈",
}


def texts(language: str) -> Mapping[str, str]:
    index = LANGUAGES.index(language)
    return {name: translations[index] for name, translations in _TEXTS.items()}
