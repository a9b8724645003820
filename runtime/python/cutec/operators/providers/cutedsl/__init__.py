from cutec.operators.providers.cutedsl import gemm
from cutec.operators.providers.cutedsl.operator import CuteDslOperator
from cutec.operators.providers.provider import Provider, register_provider

__all__ = ["CuTeDSLProvider", "CuteDslOperator"]


@register_provider("cutedsl")
class CuTeDSLProvider(Provider):
    """The operators that are written in CuTe DSL's language, as the built-in ones are."""


for _each in gemm.GemmOperator, gemm.ScaledGemmOperator, gemm.GroupedGemmOperator:
    CuTeDSLProvider.register(_each)
