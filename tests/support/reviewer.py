"""A scripted language model that knows the shape of Engrain's requests."""

import json

from support.fakes import ScriptedLLM


def said(text, at=None, role="user", **fields):
    return {"role": role, "content": text, "at": at, **fields}


def fact(quote, value, **fields):
    labels = {"subject": "", "relation": "other", "kind": "fact", "mood": "present", "negated": False}
    return {"message": 1, "quote": quote, "value": value, **labels, **fields}


def facts_in(memory, status="active"):
    return [record.text for record in memory.records(level="fact", status=status)]


def lines_of(call):
    return [json.loads(line) for line in call.prompt.split("\n")]


class Reviewer(ScriptedLLM):
    """After its `replies`, proposes each of `facts` for a message that has its quote, and gives every pair `verdict`.

    `before` runs once for each kind of request ("facts", "verdicts"), while the model is at work.
    """

    def __init__(self):
        super().__init__(default=self._answer)
        self.facts = []
        self.verdict = None
        self.before = {}

    def _answer(self, call):
        if "summary" in call.schema["properties"]:
            return {"name": "A name", "summary": json.loads(call.prompt)[0]["text"][:200]}
        (kind,) = call.schema["properties"]
        self.before.pop(kind, lambda: None)()
        lines = lines_of(call)
        if kind == "verdicts":
            return {kind: [{"pair": line["pair"], **self.verdict} for line in lines if self.verdict]}
        pairs = [(line, each) for line in lines for each in self.facts if each["quote"] in line.get("text", "")]
        return {kind: [each | {"message": line["message"]} for line, each in pairs]}
