"""Where nvidia-cutlass-operators has its class that fuses epilogues, which filters name."""

from cutec.operators.providers.cutedsl.gemm.operator import GemmOperator

PersistentDenseGemmEFCOperator = GemmOperator
