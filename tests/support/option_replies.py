"""Replies to a question with options, and how each is read."""

OPTIONS = ["A man waves at her.", "She is not amused.", "He is glad to see Dan.", "clap", "clap and smile"]

READ = {
    "B": [
        *("B", "b", "B.", "(B)", "[B]", "b)", "**B**", "`B`", "Ｂ", " B\n", '"B"', "_B_", "- B", "Option B"),
        *("B. She is not amused.", "(B) text", "B) because she frowns", "B: she frowns", "B - she frowns"),
        *("B She is not amused", "B\n\nA is wrong, and so is C.", "B because she frowns", "B, since A is wrong"),
        *("The answer is B because Dan smiles.", "Answer: b", "**Answer:** B", "Answer:\nB", "ANSWER = B"),
        *("The correct option is **B**.", "I choose B.", "I'd go with option B", "I think it's B.", "It's B."),
        *("B is the correct answer.", "Option B is correct.", "The answer is B, not A.", "The best fit is (B)."),
        *("The answer is not A. The answer is B.", "A is wrong. C is wrong. The answer is B."),
        *("The answer is A. Wait, she frowns. The answer is B.", "Answer: A\nFinal answer: B"),
        *("She frowns throughout.\n\nB", "Looking at her face, (B) fits.", "### Answer\nB", "###B###"),
        *('{"answer": "B"}', '```json\n{"reasoning": "The answer is A? No.", "answer": "B"}\n```', "{'answer': 'B'}"),
        *('{"choice": "She is not amused."}', '{"answer": "B", "reason": "cut o', "<answer>B</answer>"),
        *(r"$\boxed{B}$", r"\boxed{\text{B}}", "<think>The answer is A.</think>B", "It must be A.</think>\nB"),
        *("She is not amused.", "she is NOT amused", "The answer is: She is not amused.", "Clearly she is not amused."),
        *(
            "答案是B",
            "答案：B。",
            "我选B",
            "选项B",
            "正确答案是 **B**",
            "答えはBです。",
            "정답은 B입니다",
            "B。她不高兴",
        ),
        *("La respuesta correcta es la B.", "La réponse est B.", "Die Antwort ist B", "A resposta é B.", "Ответ: B"),
        *("A. A man waves at her. No.\nB. She is not amused. Yes.\nAnswer: B", "B<|im_end|>"),
        *("B\nA. wrong\nB. right\nC. wrong", "If the answer is A, she would wave. So the answer is B."),
    ],
    "A": ["A", "a", "A.", "A man waves at her.", "The answer is A.", "The answer is A because he waves."],
    "C": ["A man waves, so the answer is C.", "I'd say C.", "I think he is glad to see Dan, since he does not frown."],
    "D": ["clap", "They clap.", "D. clap"],
    "E": ["clap and smile", "They clap and smile.", "E. clap and smile"],
}

UNREAD = [
    *(None, "", "   ", "F", "The answer is F.", "2", "Answer: 1", "Cannot tell from the video.", "I'd rather not say."),
    *("A woman walks in.", "The answer is a woman.", "The answer is A woman who waves", "At 9 a.m. he leaves."),
    *("A or B", "A, B", "A/B", "Both A and B.", "The answer is A or B.", "Answer: B, C", "(A) or (B)", "B?"),
    *("Either A or B is correct.", "The answer is A. The answer is B.", '{"answer": ["A", "B"]}', '{"answer": null}'),
    *("Not B.", "It is not (B).", "The answer is not B.", "B is wrong.", "Option B is incorrect.", "B. Incorrect"),
    *("I don't think the answer is B.", "I would not choose B.", "B is not the correct answer.", "答案不是B", "不选B"),
    *("A. A man waves at her.\nB. She is not amused.", "B. He is glad to see Dan.", "A. x B. y C. z"),
    *("<think>The answer is B", "<think>The answer is B.</think>", "They do not clap.", "Do they clap?"),
    *("A man waves at her, and he is glad to see Dan.", "People stand up. Some clap. Others leave."),
    *("None of the above.", "Vitamin C is good for Dan.", "Plan B fails.", "E.g. he leaves", "D-Day"),
    *("[LMMS_EVAL_REQUEST_FAILED after 5 retries] Error", "I cannot tell whether he is glad to see Dan."),
]


def assert_reads(read, replies):
    """`replies` holds, for each expected value, the replies that must give it."""
    misread = []
    for expected, texts in replies.items():
        misread += [f"{text!r} gives {read(text)!r}" for text in texts if read(text) != expected]
    assert not misread, "\n".join(misread)
