from cutec.operators.providers.cutedsl.integration_utils import builders, mma

__all__ = ["builders", "mma"]
