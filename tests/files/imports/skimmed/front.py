from .bodies import *  # noqa: F403
