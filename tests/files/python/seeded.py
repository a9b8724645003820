"""Random choices that are the same in Python and in cutec."""

state = 20240607


def bits(count):
    global state
    value = 0
    for _ in range(count // 32 + 1):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        value = value << 32 | state >> 32
    return value % (1 << count)


def pick(*choices):
    return choices[bits(16) % len(choices)]
