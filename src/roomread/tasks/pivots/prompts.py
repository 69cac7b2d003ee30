"""PIVOTS' rubric and prompts, in roomread's words."""

DIMENSIONS = {"P": "Power", "I": "Involvement", "V": "Valence", "O": "Objective", "T": "Permanence", "S": "Stance"}
CUES = {
    "A": "Facial expression",
    "B": "Body posture",
    "C": "Proximity",
    "D": "Body height",
    "E": "Hand gesture",
    "F": "Social norms",
    "G": "Gaze",
    "H": "Context",
    "I": "Attire",
    "J": "Contact",
}

# The release's dimensions.json has Objective's poles the wrong way round. Its rubric and labels have them as here.
RUBRIC = """\
PIVOTS describes how one person, the subject, relates to another, the target. It has six scales, each from -2 to +2. \
A sign only marks an end of a scale: plus is not better than minus. Each rating is the subject's own view, so the two \
directions of a pair can differ.

P, Power: who has the say, the influence and the standing.
+2: The subject is wholly in charge, and the target can only comply, as with a judge and a defendant. The subject \
fills the room, stares, interrupts and shows no sign of listening.
+1: The subject leads through rank or expertise but leaves the target some room, as a manager does. The subject sets \
the topic, passes judgement and does more of the talking.
0: They are equals, and neither can make the other do anything, like two authors of one book.
-1: The subject goes along with the target's lead, as a student with a professor: nodding, hedging, taking up little \
space and looking for approval.
-2: The subject is at the target's mercy and cannot resist: eyes averted, shrinking, appeasing, silent and afraid.

I, Involvement: how close they are, how much they disclose, and how far they depend on each other.
+2: The tie is part of the subject's identity, as between life partners. They hide nothing, share feelings and \
private turns of phrase, look fondly and move in step.
+1: There is real attachment, as between friends. The subject shows emotion and confides more than the situation \
calls for.
0: They are friendly inside their roles and keep private life out of it, like everyday colleagues: a polite distance, \
customary smiles, small talk.
-1: They recognise each other and no more, like neighbours who rarely meet and trade a quick greeting.
-2: It is a mere dealing with a stranger, as at a till: no eye contact is sought, the voice is flat, and only the \
business matters.

V, Valence: what the encounter feels like.
+2: Joyful, lively and completely safe, like a family party: broad smiles, shared laughter, open bodies and warm \
voices.
+1: Pleasant and relaxed, like an easy chat at work, with nods, friendly smiles and hardly any tension.
0: Neither warm nor tense, like a routine report.
-1: Uneasy, so that the subject would rather withdraw: forced smiles, a defensive posture, sighs and curt replies.
-2: Hostile, menacing or draining, as in bullying: shouting, scorn, cold silence or threatening moves.

O, Objective: whether they are together for the relationship (plus) or for a task (minus).
+2: Purely social and emotional, as on a date or at home. The talk wanders, is informal and full of feeling, and has \
no goal.
+1: A shared setting brings them together, but they stay because they like each other, and drift to personal stories.
0: The task and the personal bond weigh the same, as for old business partners who move between work and concern for \
each other.
-1: A task shapes the exchange, and pleasantries only smooth it, as in a new team: reserved manners, an agenda, \
technical terms.
-2: Purely about the task, as between a pilot and the tower: set phrases, a level tone and nothing personal.

T, Permanence: how long the subject expects the relationship to go on.
+2: Without any end in sight, as a rule five years or more, like parent and child. They have habits in common, and \
speak of the distant past and future.
+1: Stable and looked after, for some one to five years, like close colleagues who keep in touch and make plans.
0: Not known, or still on trial, like a new couple who waver between formal and familiar.
-1: For weeks or months, until a project or a term is over.
-2: This once, with no thought of meeting again, like asking a passer-by for directions.

S, Stance: whether their interests run together or against each other, and how freely they share.
+2: They succeed or fail as one, like partners in doubles. The subject keeps nothing back and supports the target in \
every way.
+1: The subject willingly helps, advises or coaches, while keeping what is their own, like colleagues on one project.
0: The subject neither helps nor hinders, like strangers who work at neighbouring desks.
-1: The subject compares and guards an edge, like rival salespeople: boasting, or withholding what would be useful.
-2: One's gain is the other's loss, as between opposing lawyers. The subject is deliberately secretive, and uses what \
they know to block the target.

Visual cues to go by: facial expression; body posture (open or closed); proximity; body height (who stands and who \
sits); hand gesture (fidgeting too); social norms (such as a handshake or a wave); gaze (met or avoided); context \
(the setting); attire (how formal it is); and contact (intimate touch)."""

_ONE_SCORE = "Give your rating as a whole number from -2 to 2, with ### before and after it."
_SIX_SCORES = "six whole numbers from -2 to 2, in square brackets and in the order P, I, V, O, T, S"

#: What each setting, and each of the two other tasks, is told between the rubric and the clip.
INSTRUCTIONS = {
    "separate": _ONE_SCORE,
    "joint": f"Give your ratings as {_SIX_SCORES}, like this: ###[P,I,V,O,T,S]###",
    "pairwise": f"Give each direction's ratings as {_SIX_SCORES}. Put the direction that is asked for first before the "
    "other, like this: ###[P,I,V,O,T,S],[P,I,V,O,T,S]###",
    "multi_stage": f"""\
Work as a social psychologist with decades of practice would. Rest every rating on something said or done. Choose the \
closest level, hold the scale steady, and give 0 only where things truly are even or indifferent. Go in four passes:
1. Rate Valence and Involvement.
2. Look at the material again, and rate Power, Objective, Permanence and Stance.
3. Put those ratings aside, and rate all six from the start.
4. Where the two sets differ, work out why, return to the evidence, and decide.
Then answer the question directly. {_ONE_SCORE}""",
    "in_context": f"""\
Keep close to the scales. Go through the ten visual cues in their order. Think about each person's view on its own.
An example, for Valence: during a break, an older colleague gives a younger one career advice that nobody asked for. \
The older one smiles, leans forward and moves closer, feeling useful: from older to younger the rating is +1. The \
younger one glances away, fiddles with a cup and smiles stiffly, feeling lectured: from younger to older it is -1.
{_ONE_SCORE}""",
    "keyframe": "Give the letter of one frame, with ### before and after it.",
    "cues": "Give the letters of two options with a comma between them, and ### before and after the pair.",
}
#: The release's own template for each of those.
RELEASED_FILES = {
    "separate": "task1_separate.txt",
    "joint": "task1_joint.txt",
    "pairwise": "task1_pairwise.txt",
    "multi_stage": "multi_stage.txt",
    "in_context": "in_context.txt",
    "keyframe": "task2_keyframe.txt",
    "cues": "task3_causal.txt",
}

_TITLES = "your honor,your honour,boss,sir,ma'am,madam,doctor,dr.,professor,officer,captain,coach,chef"
_KIN = (
    "father,mother,dad,mom,mum,papa,mama,son,daughter,brother,sister,grandpa,grandma,grandfather,grandmother,"
    "husband,wife,wives,uncle,aunt,cousin,nephew,niece,daddy,mommy,mummy"
)
#: The words that `--set redact` hides, each with its replacement.
ROLES = (
    *((word, "[TITLE]") for word in _TITLES.split(",")),
    *((word, "[PERSON]") for word in _KIN.split(",")),
)
