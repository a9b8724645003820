"""Where nvidia-cutlass-operators has its class for scaled operands, which filters name."""

from cutec.operators.providers.cutedsl.gemm.operator import ScaledGemmOperator

PersistentDenseBlockScaledGemmOperator = ScaledGemmOperator
