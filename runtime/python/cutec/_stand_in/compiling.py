"""`cute.compile`, and the call of a jit function."""

import json
import os
import re
import sys
import types
import warnings
from typing import Any

from cutec import _native
from cutec._loading import CompileWarning
from cutec._stand_in import cache, files, library, primitives, settings
from cutec._stand_in.compiled import Compiled
from cutec._stand_in.convention import Signature, example_of, loosened
from cutec._stand_in.conversation import Conversation
from cutec._stand_in.errors import compile_error

_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
# Those in `cute.compile[…]` by their classes' names, and those in the text by their own.
_Options = tuple[dict[str, Any], dict[str, str]]


def _options(compiler: Any, options: Any) -> _Options:
    chosen = {cls.__name__: each.value for cls, each in getattr(compiler, "_options", {}).items()}
    parse = library.module("cutlass.cute.compiling").parse_options
    return chosen, parse(options) if isinstance(options, str) else {}


def _uses_tvm_ffi(options: _Options) -> bool:
    chosen, named = options
    is_default = os.environ.get("CUTE_DSL_ENABLE_TVM_FFI") == "1"
    return is_default or "enable-tvm-ffi" in named or bool(chosen.get("EnableTVMFFI"))


def _request(options: _Options) -> dict[str, Any]:
    chosen, named = options
    has_lines = "generate-line-info" in named or os.environ.get("CUTE_DSL_LINEINFO") == "1"
    return {
        "target": named.get("gpu-arch") or chosen.get("GPUArch") or settings.target(),
        "line_info": has_lines or bool(chosen.get("GenerateLineInfo")),
        "simulated": settings.simulated is not None,
        "ir": settings.record is not None,
    }


def _keep_ptx(compiled: Compiled, name: str, target: str, options: _Options) -> None:
    chosen, named = options
    kept = {*os.environ.get("CUTE_DSL_KEEP", "").split(",")}
    is_default = kept & {"ptx", "all"} or os.environ.get("CUTE_DSL_KEEP_PTX") == "1"
    if not (is_default or "keep-ptx" in named or chosen.get("KeepPTX")):
        return
    folder = named.get("dump-dir") or chosen.get("DumpDir") or os.environ.get("CUTE_DSL_DUMP_DIR")
    os.makedirs(folder := folder or ".", exist_ok=True)
    ptx = compiled.__ptx__.encode()
    files.replace(os.path.join(folder, f"{name}_{_native.digest(ptx)[:8]}.{target}.ptx"), ptx)


def _report(details: dict[str, Any], conversation: Conversation) -> None:
    sys.stdout.write(details.get("printed", ""))
    errors = [text for is_error, text in details["diagnostics"] if is_error]
    for is_error, text in details["diagnostics"]:
        if not is_error:
            warnings.warn(
                text.rstrip(), CompileWarning, stacklevel=2, skip_file_prefixes=(_OWN_FOLDER,)
            )
    if not errors:
        return
    text = "".join(errors).rstrip()
    if conversation.exception is None:
        raise compile_error(text)
    conversation.exception.add_note(text)
    raise conversation.exception


def _name_of(function: Any, receivers: tuple[Any, ...]) -> str:
    """An object that is called is known by its class."""
    name = str(function.__name__)
    if name == "__call__" and receivers:
        name = type(receivers[0]).__name__
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return re.sub(r"\W", "", name, flags=re.ASCII).strip("_") or "entry"


def _converse(
    name: str, call: tuple[Any, ...], request: dict[str, Any]
) -> tuple[cache.Outcome, Any]:
    conversation = Conversation(name, call)
    outcome = cache.compile(json.dumps(request), conversation)
    _report(outcome.details, conversation)
    if not outcome.module:
        raise compile_error(f"`{name}` was not compiled, as the program exited")
    return outcome, conversation


def _by_name(bound: Any, receivers: int) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """As keywords where that is possible, and without the defaults, which reads best when recorded."""
    parameters = bound.signature.parameters
    given = list(bound.arguments.items())[receivers:]
    kinds = {parameters[name].kind.name for name, _ in given}
    if "options" in parameters or kinds - {"POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY"}:
        return bound.args[receivers:], bound.kwargs
    return (), {name: value for name, value in given if value is not parameters[name].default}


def _compile(
    compiler: Any, target: Any, args: Any, kwargs: Any, options: Any
) -> tuple[Compiled, dict[str, Any]]:
    """Also gives the arguments that a call takes, by name."""
    if "iket" in os.environ.get("CUTE_DSL_COMPILER_OPT", "").split(","):
        options = f"{options or ''} iket"
    entries = library.module("cutec._entry")
    function, count, args, kwargs = entries.resolve_callable(target, args, kwargs)
    # CuTe DSL's own switch for its cache, which never holds a stale kernel here.
    if "no_cache" in kwargs and "no_cache" not in primitives.signature(function).parameters:
        del kwargs["no_cache"]
    bound = primitives.signature(function).bind(*args, **kwargs)
    if args and next(iter(bound.arguments)) in ("self", "cls"):
        count = count or 1
    forms, given = entries.forms_of_call(
        function, count, primitives.bind(function, *args, **kwargs)
    )
    parsed = _options(compiler, options)
    is_strict = _uses_tvm_ffi(parsed)
    for name in bound.arguments.keys() & given.keys():
        example = example_of(forms[name], given[name])
        is_kept = is_strict or example is not given[name]
        bound.arguments[name] = example if is_kept else loosened(example)
    target = function
    for receiver in args[:count]:
        target = types.MethodType(target, receiver)
    positional, keywords = _by_name(bound, count)
    keywords |= {} if options is None else {"options": options}
    call = (compiler, target, positional, tuple(keywords.items()))
    request = _request(parsed)
    name = _name_of(function, args[:1])
    outcome, conversation = _converse(name, call, request)
    record = _recorder(conversation, request, outcome)
    record(None)
    signature = Signature(function, forms, given)
    compiled = Compiled(function.__name__, outcome.module, signature, conversation.finish(), record)
    _keep_ptx(compiled, name, request["target"], parsed)
    return compiled, given


def _recorder(conversation: Conversation, request: dict[str, Any], outcome: cache.Outcome) -> Any:
    if settings.record is None:
        return lambda name: None
    from cutec._stand_in.recording import Recorder

    return Recorder(settings.record, conversation, request["target"], outcome.details["ir"])


def compile(
    compiler: Any, target: Any, /, *args: Any, options: Any = None, **kwargs: Any
) -> Compiled:
    """Compiles a jit function for arguments like these."""
    return _compile(compiler, target, args, kwargs, options)[0]


def call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    compiler = library.module("cutlass.cute.compiling").CompileCallable()
    compiled, given = _compile(compiler, function, args, kwargs, None)
    return compiled(*compiled.signature.flatten(given))


def call_statically(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result of a function that only the compiler has. It is no part of a recording."""
    compiler = library.module("cutlass.cute.compiling").CompileCallable()
    entry = library.module("cutec._static_call").static_call
    call = compiler, entry, (function, args, tuple(kwargs.items())), ()
    return _converse(function.__name__, call, _request(_options(None, None)))[1].finish()


def for_annotations(function: Any) -> Any:
    """What `@export` compiles. Only a recording asks for it."""
    request = _request(_options(None, None))
    outcome, conversation = _converse(_name_of(function, ()), (None, function, (), ()), request)
    record = _recorder(conversation, request, outcome)
    return Compiled(function.__name__, outcome.module, Signature(function, {}, {}), None, record)
