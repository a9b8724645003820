"""A class and an object's attributes, without the parts that CPython's own machinery added."""

import abc
import enum
import sys
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutec._stand_in.describing import Describer

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_MACHINERY = set(
    "__dict__ __weakref__ __slotnames__ __firstlineno__ __static_attributes__ __orig_bases__ "
    "__parameters__ __type_params__ __dataclass_fields__ __dataclass_params__ __protocol_attrs__ "
    "__non_callable_proto_members__ __subclasshook__ __objclass__ _abc_impl".split()
)
_NAMED_TUPLE = {"_fields", "_field_defaults", "__match_args__", "__getnewargs__"}
_FUNCTION_NAMES = ["__name__", "__qualname__", "__module__"]
_DATACLASS_OPTIONS = "init repr eq order unsafe_hash frozen match_args kw_only".split()
_FIELD_OPTIONS = "default default_factory init repr hash compare kw_only".split()


def is_written_in_python(cls: type) -> bool:
    is_mutable = cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
    return is_mutable and not isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)


def is_record(cls: type) -> bool:
    """Whether it is a dataclass, a named tuple or an enumeration."""
    is_named_tuple = issubclass(cls, tuple) and hasattr(cls, "_field_defaults")
    return is_named_tuple or issubclass(cls, enum.Enum) or hasattr(cls, "__dataclass_fields__")


def _is_generated(member: Any) -> bool:
    """The compiler's `dataclass`, `namedtuple` and `Protocol` make their own."""
    if isinstance(member, types.MemberDescriptorType | types.GetSetDescriptorType):
        return True
    function = (
        getattr(member, "__func__", member)
        if isinstance(member, classmethod | staticmethod)
        else member
    )
    if not isinstance(function, types.FunctionType):
        return type(member).__name__ == "_tuplegetter"
    function = vars(function).get("__wrapped__", function)
    code = getattr(function, "__code__", None)
    return code is not None and (
        code.co_qualname.startswith(("__create_fn__.", "namedtuple.", "_no_init_or", "_dataclass_"))
        or function.__globals__.get("__name__", "").startswith("namedtuple_")
    )


def _class_attributes(cls: type) -> dict[str, Any]:
    hidden = _MACHINERY | _NAMED_TUPLE if "_field_defaults" in vars(cls) else _MACHINERY
    own = {k: v for k, v in vars(cls).items() if k not in hidden and not _is_generated(v)}
    own["__qualname__"] = cls.__qualname__
    if not own.get("__annotations__"):
        own.pop("__annotations__", None)
    if isinstance(cls, enum.EnumType):
        members: dict[str, Any] = dict(cls.__members__)
        own |= {
            **members,
            "__members__": members,
            "_distinct_": list(dict.fromkeys(members.values())),
        }
        if boundary := own.pop("_boundary_", None):
            own["_spare_bits_"] = boundary.value
        own["__new__"] = own.pop("__new_member__", None)
        if own["__new__"] is None:
            del own["__new__"]
    return own


def attributes(owner: Any) -> dict[str, Any]:
    """Those of the object itself, with no descriptor run."""
    if isinstance(owner, type):
        return _class_attributes(owner)
    try:
        own = dict(object.__getattribute__(owner, "__dict__"))
    except AttributeError:
        own = {}
    if isinstance(owner, types.FunctionType):
        return {name: getattr(owner, name) for name in _FUNCTION_NAMES} | own
    own.pop("__objclass__", None)
    if isinstance(owner, enum.Enum):
        # In the compiler, a member with one of these names takes the place of the property.
        own |= {k: getattr(owner, k) for k in ("name", "value") if k in type(owner).__members__}
    for cls in type(owner).__mro__:
        for name, member in vars(cls).items() if "__slots__" in vars(cls) else ():
            if isinstance(member, types.MemberDescriptorType) and hasattr(owner, name):
                own[name] = member.__get__(owner)
    return own


def attribute_names(owner: Any) -> list[str]:
    return [name for name in attributes(owner) if isinstance(name, str)]


def registered_subclasses(cls: type) -> list[type]:
    """Those that `register` has given an abstract class."""
    references = abc._get_dump(cls)[0]  # type: ignore[attr-defined]
    return sorted(filter(None, [each() for each in references]), key=str)


def _made_by(cls: Any, describer: "Describer") -> list[Any]:
    if "_field_defaults" in vars(cls):
        return ["named tuple", list(cls._fields), describer.pairs(cls._field_defaults)]
    if "__dataclass_params__" not in vars(cls):
        return ["plain"]
    missing = sys.modules["dataclasses"].MISSING
    options = [[name, bool(getattr(cls.__dataclass_params__, name))] for name in _DATACLASS_OPTIONS]
    fields = []
    for name in vars(cls).get("__annotations__", ()):
        field = cls.__dataclass_fields__.get(name)
        if field and field._field_type.name != "_FIELD_CLASSVAR":
            given = {option: getattr(field, option) for option in _FIELD_OPTIONS}
            given = {option: value for option, value in given.items() if value is not missing}
            if field.metadata:
                given["metadata"] = dict(field.metadata)
            fields.append([name, describer.pairs(given)])
    return ["dataclass", options, fields]


def describe(cls: type, describer: "Describer") -> list[Any]:
    if "__getattribute__" in vars(cls):
        return [
            "refused",
            f"`{cls.__name__}.__getattribute__` is not supported",
            "use `__getattr__`",
        ]
    home = sys.modules.get(cls.__module__)
    return [
        "class",
        describer.value(type(cls)),
        cls.__name__,
        describer.values(cls.__bases__),
        home and describer.namespace(vars(home)),
        attribute_names(cls),
        _made_by(cls, describer),
    ]
