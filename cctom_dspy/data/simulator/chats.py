"""Conversations in which people leave, return and come late, while news is given and changed."""

import random
from typing import NamedTuple

from cctom_dspy.data.labelled import LabelledScene, Line, Question
from cctom_dspy.data.simulator.vocabulary import Voice, bank
from cctom_dspy.theory.items import WHO_KNOWS

_IGNORANT = (
    "{a} [does not know|doesn't know|is unaware of|has no idea about|has heard nothing about|has no knowledge of"
    "|is not aware of] {about}[||, having missed that part| because {a} was not there when it came up"
    "|, since {a} was away at the time| as {a} was not in the conversation then]."
)
_HOLDS = "{a} [believes|believes|thinks|knows|understands] [that |that |]{claim}."
# A noun names a mind as well as a verb does.
_STATE = (
    "{a}'s [idea of|picture of|grasp of|understanding of|knowledge of|awareness of|impression of|belief about"
    "|beliefs on|information on|assumptions about] {about}"
)
_ADDRESS = "[Quite right|True|Absolutely|I agree|Good point|Thanks|How interesting|I see|Well said|Really], {a}[.|!]"
# The bank's lines alone would be learned by heart, so these put many more together.
_ERRAND = (
    "[pick up the kids|catch my train|see a client|take this call|get to the dentist|meet my sister|start my shift"
    "|teach a class|walk the dog|be somewhere|get back to work|join another meeting|feed the baby|board my flight"
    "|let the plumber in|get some sleep|find the toilet|grab a drink|make a delivery|visit my mother|run an errand]"
)
_REASON = (
    "[My [taxi|bus|lift|next patient|boss|delivery] is here|It's later than I thought|Someone's at the door"
    "|I have [a meeting|a class|an appointment|a lunch|a deadline|a train|an interview] [now|to get to|at four]"
    "|That's my [phone|alarm|cue|stop]|My battery is dying|I'm wanted [upstairs|elsewhere|on the floor]|Time's up]"
)
_GOODBYE = (
    "[Bye|Bye all|See you [later|tomorrow|all]|Good [night|evening|day]|Take care|Carry on without me|Talk soon|Later"
    "|You [two|lot|all] [keep talking|go ahead|finish up]|Catch you next time|Cheers|Don't wait up|Until next week]"
)
_GOING = (
    "[|||Sorry, |Right, |Okay, |Excuse me, |Oh, |Forgive me, |Anyway, |Listen, ]"
    f"[I [have|need|'ve got|ought] to [go and |run and |]{_ERRAND}[| now].[| {_GOODBYE}.]|{_REASON}. {_GOODBYE}."
    f"|{_REASON}, so I'm [off|out|leaving|going|signing off|heading out|dropping off|done here].[| {_GOODBYE}.]"
    f"|I'll [leave you to it|be off|head out|slip away|go and {_ERRAND}][|, then].[| {_GOODBYE}.]"
    f"|I [must|have to|need to|'ve got to] [go|run|dash|leave|drop|hop off|jump off|log off][| now]. {_GOODBYE}.]"
)
_STAYING = (
    f"[[Later on|Tomorrow|In an hour|After this|Tonight] I [have|need] to {_ERRAND}[|, but there's no rush|, not yet]."
    f"|[Yesterday|Last week|This morning] I had to {_ERRAND}.|I was going to {_ERRAND}, but [it can wait|I'll stay]."
    f"|{_REASON}, but [I'll ignore it|that can wait|I'm staying].]"
)
_SENDING = (
    "[{a}, [would|could] you [wait outside|give us the room|step out for this|leave us for a moment|go and fetch it]?"
    "|This next part isn't for you, {a}, so please [wait outside|drop off the call|leave the room].]"
)
_REACTION = "[Okay|Ok|Right|Noted|Fine|Great|Good|Wow|Oh no|Nice|Sure|Agreed|Thanks|I see|Lovely|Ugh|Ha|Got it][.|!|]"
_RECAP = (
    "[[Hi|Hello|Oh, hey|There you are], {a}[.|!] |][We were just [talking about|discussing|on the subject of]"
    "|You missed a chat about|We have been going over] {about}."
)


class News(NamedTuple):
    """A row of ``banks/news.txt``."""

    question: str
    about: str
    said: str
    claim: str
    short: str
    changed: str
    new_claim: str
    new_short: str
    hint: str
    aside: str
    besides: str


class Personal(NamedTuple):
    """A row of ``banks/personal.txt``."""

    prompt: str
    said: str
    about: str
    claim: str
    untrue: str
    question: str


class _Topic(NamedTuple):
    """``told`` has each line that gives a version of it, as a claim and as a short answer."""

    about: str
    question: str
    untrue: str
    told: list[tuple[int, str, str]]


def stock(rng: random.Random, kind: str, name: str = "") -> str:
    pattern = {"leave": _GOING, "stay": _STAYING, "sent": _SENDING, "filler": _REACTION}.get(kind)
    if pattern and rng.random() < (0.65 if kind == "leave" else 0.4):
        text = Voice(rng)(pattern, a=name).replace(" 've", "'ve")
        return text.lower().rstrip(".") if not name and rng.random() < 0.2 else text
    return rng.choice([text for each, text in bank("lines") if each == kind]).format(name=name)


class _Chat:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.say = rng, Voice(rng)
        self.people = self.say.cast(rng.choice([3, 3, 4, 4, 5]), roles=0)
        self.here = self.people[: -1 if rng.random() < 0.3 else None]
        self.social = rng.random() < 0.55
        self.lines: list[Line] = []
        self.late = self.people[len(self.here) :]
        self.topics: list[_Topic] = []
        self.pending: list[tuple[News, _Topic]] = []
        self.spoken: list[str] = []
        # Silence is not absence, so someone often keeps quiet.
        self.quiet = rng.choice(self.people) if rng.random() < 0.4 else None

    def someone(self, but: str | None = None) -> str:
        others = [name for name in self.here if name != but] or self.here
        return self.rng.choice([name for name in others if name not in (self.quiet, *self.spoken[-1:])] or others)

    def turn(self, speaker: str, text: str) -> int:
        if self.social and self.rng.random() < 0.25:
            text = f"{stock(self.rng, 'filler')} {text}"
        if self.spoken and self.spoken[-1] != speaker and self.spoken[-1] in self.here and self.rng.random() < 0.25:
            text = f"{self.say(_ADDRESS, a=self.spoken[-1])} {text}"
        self.lines.append(Line(f"{speaker}: {text}", tuple(self.here)))
        self.spoken.append(speaker)
        return len(self.lines) - 1

    def depart(self) -> None:
        rng, name = self.rng, self.rng.choice(self.here)
        roll = rng.random()
        if roll < 0.1:
            self.turn(self.someone(name), sent := stock(rng, "sent", name))
            if sent.endswith("?") and rng.random() < 0.6:
                self.turn(name, self.say("[Of course|All right|Sure|Very well]. [|Call me when you need me.]"))
        elif roll < 0.15:
            gone = self.say(
                "[{a} [steps/stepped out|hangs/hung up|walks/walked off]|({a} leaves/left the table)].", a=name
            )
            self.lines.append(Line(gone, tuple(self.here)))
        else:
            self.turn(name, stock(rng, "leave"))
            if rng.random() < 0.35:
                self.turn(self.someone(name), stock(rng, "farewell", name))
        self.here.remove(name)

    def arrive(self) -> None:
        rng, name = self.rng, self.rng.choice([name for name in self.people if name not in self.here])
        known = any(name in line.perceivers for line in self.lines)
        self.here.append(name)
        self.turn(name, stock(rng, "back" if known or rng.random() < 0.3 else "arrive"))
        if self.topics and rng.random() < 0.45:
            # To hear what the subject was is not to hear what was said.
            self.turn(self.someone(name), self.say(_RECAP, a=name, about=rng.choice(self.topics).about))
        elif rng.random() < 0.6:
            self.turn(self.someone(name), stock(rng, "welcome", name))
        if self.topics and rng.random() < 0.25:
            topic = rng.choice(self.topics)
            at, claim, short = topic.told[-1]
            if knowing := [each for each in self.here if each != name and each in self.lines[at].perceivers]:
                retold = self.say(
                    "[So you know,|To catch you up,|While you were gone we heard that|{a},] {c}.", a=name, c=claim
                )
                topic.told.append((self.turn(rng.choice(knowing), retold), claim, short))

    def inform(self) -> None:
        rng, speaker = self.rng, self.someone()
        if self.pending and rng.random() < 0.6:
            news, topic = self.pending.pop()
            topic.told.append((self.turn(speaker, news.changed), news.new_claim, news.new_short))
        elif self.social and rng.random() < 0.85:
            told = Personal(*(cell.format(name=speaker) for cell in rng.choice(bank("personal"))))
            if rng.random() < 0.5:
                self.turn(self.someone(speaker), told.prompt)
            self.topics.append(
                _Topic(told.about, told.question, told.untrue, [(self.turn(speaker, told.said), told.claim, "")])
            )
        else:
            news = News(*rng.choice(bank("news")))
            self.topics.append(
                _Topic(
                    news.about, news.question, news.new_claim, [(self.turn(speaker, news.said), news.claim, news.short)]
                )
            )
            self.pending.append((news, self.topics[-1]))
            if rng.random() < 0.4:
                self.turn(self.someone(speaker), rng.choice([news.aside, news.besides]))

    def source(self, topic: _Topic, minds: list[str], slots: dict[str, str]) -> Question:
        """Who first told a mind, which no turn says in words."""
        heard = [self.lines[at].text.partition(":")[0] for at, *_ in topic.told if self.lines[at].reaches(minds)]
        lead = "[According to {b}, who|In {b}'s view, who]" if len(minds) > 1 else "Who"
        asked = lead + " does {a} [think|believe] [first spoke of|was the first to tell of|first described] {about}?"
        ignorant = self.say(_IGNORANT, **slots)
        named = {name: f"{minds[-1]} thinks it was {name}." for name in [*heard[:1], self.rng.choice(self.people)]}
        options = [*named.values(), ignorant]
        return Question("belief", minds, self.say(asked, **slots), options, named[heard[0]] if heard else ignorant)

    def question(self) -> Question:
        rng, say, topic = self.rng, self.say, self.rng.choice(self.topics)
        seen = [name for name in self.people if any(name in line.perceivers for line in self.lines)]
        absent = [name for name in seen if any(name not in line.perceivers for line in self.lines)]
        minds = [rng.choice(absent if absent and rng.random() < 0.75 else seen)]
        if rng.random() < 0.25:
            minds.insert(0, rng.choice([name for name in seen if name != minds[0]]))
        heard = [(claim, short) for at, claim, short in topic.told if self.lines[at].reaches(minds)]
        slots = {"a": minds[-1], "b": minds[0], "about": topic.about, "q": topic.question}
        versions = list(dict.fromkeys((claim, short) for _, claim, short in topic.told))
        roll = rng.random()
        if roll < 0.06:
            listing = (
                "[Who [knows|has heard|is aware of] [{about}|about {about}]?|[Which of them|Name everyone who"
                "|List the people who] [know|can answer] this. {q}]"
            )
            return Question(WHO_KNOWS, [], say(listing, **slots), [], "")
        if roll < 0.14:
            claim = topic.told[-1][1]
            claims = dict.fromkeys([*(each for each, _ in versions), topic.untrue])
            return Question("fact", [], topic.question, list(claims), claim)
        if roll < 0.3 and len(minds) == 1:
            asked = (
                "[Does {a} know [{about}|about {about}|that {c}]?|[Could {a} answer this"
                "|Does {a} know the answer]? {q}|Has {a} heard this? {c}]"
            )
            knows = bool(heard) and heard[-1][0] == topic.told[-1][1]
            return Question(
                "knows", minds, say(asked, c=topic.told[-1][1], **slots), ["yes", "no"], "yes" if knows else "no"
            )
        if 0.3 <= roll < 0.38:
            return self.source(topic, minds, slots)
        frame = "What does {a} [believe|think|know] about {about}?|According to {a}: {q}|What would {a} say? {q}"
        if len(minds) > 1:
            frame = (
                "What does {b} [believe|think] [|that ]{a} [knows|believes|thinks] about {about}?"
                f"|What does {{b}} take {_STATE} to be?|[What does {{b}} make of|How does {{b}} see] {_STATE}?"
                f"|What does {{b}} [believe|think|assume|suppose] [about|of] {_STATE}?"
                "|What does {b} [believe|think|assume] about [whether|how much|what] {a} [knows|has heard] of {about}?"
            )
        lead = say("{b} [believes|thinks] that ", **slots) + " " if len(minds) > 1 and rng.random() < 0.7 else ""
        brief = bool(versions[0][1]) and rng.random() < 0.5
        worded = {each: each[1] if brief else lead + say(_HOLDS, claim=each[0], **slots) for each in versions}
        ignorant = (
            say("[{a} doesn't know|Unknown to {a}|No idea]", **slots) if brief else lead + say(_IGNORANT, **slots)
        )
        if heard and topic.untrue not in dict(versions) and rng.random() < 0.3 and not brief:
            # Having heard about the subject is no ground for a claim that nobody made.
            unfounded = lead + say(_HOLDS, claim=topic.untrue, **slots)
            return Question("belief", minds, say(f"[{frame}]", **slots), [unfounded, ignorant], ignorant)
        options = [*worded.values(), *[ignorant] * (not heard or len(worded) < 2 or rng.random() < 0.3)]
        return Question("belief", minds, say(f"[{frame}]", **slots), options, worded[heard[-1]] if heard else ignorant)


def scene(rng: random.Random) -> LabelledScene:
    chat = _Chat(rng)
    if rng.random() < 0.4:
        chat.turn(chat.someone(), stock(rng, "open"))
    for _ in range(rng.choice([2, 3, 4, 5, 6, 9])):
        roll, everyone = rng.random(), len(chat.here) == len(chat.people)
        if len(chat.here) > 2 and roll < (0.5 if everyone else 0.15):
            chat.depart()
            chat.inform()
            if rng.random() < 0.4:
                chat.turn(chat.someone(), stock(rng, "filler"))
        elif not everyone and chat.topics and roll < 0.4:
            chat.arrive()
        elif roll < 0.8:
            chat.inform()
        else:
            kind = rng.choice(["stay", "listening", "filler"])
            chat.turn(
                chat.quiet if chat.quiet in chat.here and rng.random() < 0.5 else chat.someone(), stock(rng, kind)
            )
    if not chat.topics:
        chat.inform()
    if len(chat.here) < len(chat.people) and (rng.random() < 0.3 or not set(chat.late) <= set(chat.spoken)):
        chat.arrive()
        if rng.random() < 0.5:
            chat.inform()
    return LabelledScene("talk", chat.lines, [chat.question() for _ in range(3)])
