"""Answers the compiler's questions about one call. The answers are all that a compile depends on."""

import builtins
import functools
import importlib
import importlib.util
import json
import operator
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from cutec._stand_in import classes, library, primitives, sources, standard, writes
from cutec._stand_in.describing import Describer, Description, Namespace

_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (getattr, setattr, len, bool, int, float, str, repr)},
    **{each.__name__: each for each in (format, next, tuple)},
    "has_instance": lambda cls, value: isinstance(value, cls),
    "has_subclass": lambda cls, other: issubclass(other, cls),
    "enter": lambda manager: manager.__enter__(),
    "exit": lambda manager, *exception: manager.__exit__(*exception),
}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _operation(name: str) -> Callable[..., Any]:
    if found := _OPERATIONS.get(name) or getattr(operator, f"__{name}__", None):
        return found
    return lambda right, left: getattr(operator, f"__{name[1:]}__")(left, right)


def _has_source(function: Any) -> bool:
    return type(function) is FunctionType and bool(sources.source_of(function))


class Conversation:
    def __init__(self, name: str, call: tuple[Any, ...]) -> None:
        self.describer = Describer()
        self.name, self._call = name, call
        # Each question's answer. Nothing is asked of the program twice, since a call may have effects.
        self.answers: dict[str, str] = {}
        self._attributes: dict[int, dict[str, Any]] = {}
        self._changes: list[Any] = []
        self._result: Description = None
        self.called: list[int] = []
        self.exception: BaseException | None = None

    def answer(self, question: str) -> str:
        if question not in self.answers:
            kind, *details = json.loads(question)
            self.answers[question] = _encode(getattr(self, f"_answer_{kind}")(*details))
        return self.answers[question]

    def finish(self) -> Any:
        """Applies what the compile wrote, and gives the function's result."""
        reader = writes.Reader(self.describer.objects)
        for change in self._changes:
            reader.apply(*change)
        return reader.value(self._result)

    def _answer_root(self) -> Description:
        call = self.describer.value(self._call)
        return [[self._patch(*each) for each in library.patches()], self.name, call]

    def _patch(self, owner: Any, changed: list[Any], gone: list[Any]) -> Description:
        number = self.describer.number(owner)
        if isinstance(owner, dict):
            self._attributes[number] = {"items": tuple((key, owner[key]) for key in changed)}
            changed, gone = [], []
        else:
            self._attributes[number] = {name: vars(owner)[name] for name in changed}
        return [self.describer.value(owner), number, changed, gone]

    def _answer_text(self, digest: str) -> str:
        return sources.text_with(digest)

    def _answer_object(self, number: int) -> Description:
        return self.describer.object(number)

    def _answer_foreign(self, number: int) -> Description:
        return self.describer.foreign(self.describer.objects[number])[1:]

    def _answer_registered(self, number: int) -> Description:
        return self.describer.values(classes.registered_subclasses(self.describer.objects[number]))

    def _answer_field(self, number: int, name: str) -> Description:
        if number not in self._attributes:
            owner = self.describer.objects[number]
            is_module = type(owner) is Namespace
            self._attributes[number] = owner.variables if is_module else classes.attributes(owner)
        found = self._attributes[number]
        if name in standard.LEFT_TO_PYTHON and type(self.describer.objects[number]) is Namespace:
            found = {name: found.get(name, getattr(builtins, name))}
        return [self.describer.value(found[name])] if name in found else []

    def _answer_cell(self, number: int) -> Description:
        try:
            contents = self.describer.objects[number].cell_contents
        except ValueError:
            return []
        return [self.describer.value(contents)]

    def _answer_annotation(self, number: int, name: str) -> Description:
        return [self.describer.value(primitives.annotation(self.describer.objects[number], name))]

    def _answer_source(self, number: int) -> Description:
        """A foreign function as one that the compiler can evaluate, if it has source."""
        function = self.describer.objects[number]
        if standard.has_cached_results(function):
            return self.describer.value(function.__wrapped__)
        return self.describer.evaluated(function) if _has_source(function) else None

    def _outcome(self, compute: Callable[[], Any], may_need_jit: bool = False) -> Description:
        try:
            value = compute()
        except Exception as error:
            if hasattr(error, "needs_jit") and may_need_jit:
                return ["needs jit"]
            builtin = next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")
            return ["raise", self.describer.value(builtin), str(error)]
        return ["value", self.describer.value(value)]

    def _answer_attribute(self, module: str, name: str) -> Description:
        home = library.module("cutec._driver") if module == "cuda.bindings.driver" else None
        return self._outcome(lambda: getattr(home or importlib.import_module(module), name))

    def _answer_import(
        self, importer: int | None, level: int, module: str, name: str | None
    ) -> Description:
        variables = {} if importer is None else self.describer.objects[importer].variables

        def load() -> Any:
            if name is None:
                return importlib.import_module(module)
            found: ModuleType = __import__(module, variables, None, [name], level)
            if not hasattr(found, name):
                raise ImportError(f"cannot import name {name!r} from {found.__name__!r}")
            return getattr(found, name)

        return self._outcome(load)

    def _answer_operate(
        self, number: int, operation: str, args: Any, kwargs: Any, count: int
    ) -> Description:
        reader = writes.Reader(self.describer.objects)
        operate = functools.partial(_operation(operation), self.describer.objects[number])

        def call() -> Any:
            try:
                return reader.call(operate, args, kwargs)
            except writes.ChangedArgument as error:
                if error.only_copies and _has_source(self.describer.objects[number]):
                    raise primitives.outside_jit("this function") from None
                raise

        return self._outcome(call, operation == "call")

    def _answer_raised(self, kinds: list[Any], args: Any, fields: list[Any]) -> None:
        self.exception = self.exception or writes.Reader(self.describer.objects).exception(
            kinds, args, fields
        )

    def _answer_finish(self, changes: list[Any], result: Description, called: list[int]) -> None:
        self._changes, self._result, self.called = changes, result, called
