def outcome(action, *args):
    """The result of a call, or the name of the exception that it raises."""
    try:
        return action(*args)
    except Exception as error:
        return type(error).__name__


def show(*actions):
    print(*[repr(outcome(action)) for action in actions])
