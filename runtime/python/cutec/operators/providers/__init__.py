from cutec.operators.providers.cutedsl import CuTeDSLProvider
from cutec.operators.providers.provider import Provider, available_providers, register_provider

__all__ = ["CuTeDSLProvider", "Provider", "available_providers", "register_provider"]
