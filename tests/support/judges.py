"""Stand-in judges."""


class Judge:
    """Accepts an answer that equals its reference, unless `rule` is given."""

    def __init__(self, name, rule=None):
        self.name, self.rule, self.cases = name, rule, []

    def __call__(self, request):
        question, reference, candidate = (line.split(": ", 1)[1] for line in request.text.splitlines()[-4:-1])
        if request.key == "trial":
            return "Yes"
        self.cases.append(question)
        return self.rule(question) if self.rule else reference == candidate
