"""The built-in operators."""

from cutec.operators.providers.cutedsl.gemm.operator import (
    BuiltInOperator,
    GemmOperator,
    GroupedGemmOperator,
    Query,
    ScaledGemmOperator,
)

__all__ = ["BuiltInOperator", "GemmOperator", "GroupedGemmOperator", "Query", "ScaledGemmOperator"]
