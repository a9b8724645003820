"""Keeps each compile on disk with its conversation, and finds it by having that conversation again.

The compiler's next question follows from the answers so far, so the conversations form a tree. A
file holds one of them from where it parts from those before it, under the digest of the answers up
to there. No file is ever changed, so processes need no locks.
"""

import marshal
from typing import Any, NamedTuple

from cutec import _native
from cutec._stand_in import compiler, files
from cutec._stand_in.conversation import Conversation

_ROOT = '["root"]'
# The text of a source is known by its digest, and a warm compiler does not ask for it again.
_TEXT = '["text"'
_MAX_REMEMBERED = 256


class Outcome(NamedTuple):
    """`details` has the diagnostics and what was printed."""

    details: dict[str, Any]
    module: bytes


# Each question with the digest of all that is known once it is answered, and then the outcome.
type Branch = tuple[list[tuple[str, str]], dict[str, Any], bytes]

_remembered: dict[str, Branch] = {}


def _after(key: str, question: str, answer: str) -> str:
    return _native.digest(f"{key}\n{question}\n{answer}".encode())


def _branch(key: str) -> Branch | None:
    if key not in _remembered and (stored := files.read_cached(f"{key}.compile")):
        _remember(key, marshal.loads(stored))
    return _remembered.get(key)


def _remember(key: str, branch: Branch) -> None:
    if len(_remembered) >= _MAX_REMEMBERED:
        _remembered.clear()
    _remembered[key] = branch


def _find(conversation: Conversation, key: str) -> Outcome | str:
    """The outcome, or else the key at which this conversation parts from all that are stored."""
    while branch := _branch(key):
        for question, expected in branch[0]:
            key = _after(key, question, conversation.answer(question))
            if key != expected:
                break
        else:
            return Outcome(*branch[1:])
    return key


def compile(request: str, conversation: Conversation) -> Outcome:
    start = _after(f"{compiler.fingerprint()} {request}", _ROOT, conversation.answer(_ROOT))
    parting = _find(conversation, start)
    if isinstance(parting, Outcome):
        return parting
    steps = [(_ROOT, start)]

    def answer(question: str) -> str:
        given = conversation.answer(question)
        if question != _ROOT and not question.startswith(_TEXT):
            steps.append((question, _after(steps[-1][1], question, given)))
        return given

    outcome = Outcome(*compiler.compile(request, answer))
    if outcome.module:
        keys = [key for _, key in steps]
        shared = keys.index(parting) if parting in keys else 0
        branch = (steps[shared + 1 :], *outcome)
        _remember(keys[shared], branch)
        files.write_cached(f"{keys[shared]}.compile", marshal.dumps(branch))
    return outcome
