"""Functions whose ends are hard to find without parsing them."""


def strings():
    """The docstring."""
    text = """
def not_a_function():
""" + "#(\"" + f"{"("}{'}'}"  # ) "
# A comment at the margin.
    joined = 1 + \
2
    return text, joined, [
3,
    ]


def sets_a_global():
    global LATE
    LATE = "late"


def reads_it():
    ("Also " "a docstring.")
    return LATE


def counter():
    count = 0

    def step():
        nonlocal count
        count += 1
        return count

    return step


class Base:
    def name(self):
        yield "base"


class Outer:
    class Derived(Base):
        if True:
            def name(self, __hidden=1):
                self.__private = __hidden
                return [*super().name(), __class__.__name__, *vars(self)]
