from typing import Any, Self

from cutec.operators.arguments import EpilogueArguments, RuntimeArguments
from cutec.operators.status import Status


class EpilogueMetadata:
    """The epilogue that an operator was made for."""

    def __init__(self, epilogue_args: EpilogueArguments) -> None:
        self.epilogue_fn = epilogue_args.epilogue_fn
        self.tensors: dict[str, Any] = dict(
            zip(epilogue_args.parameter_names, epilogue_args.parameters)
        )
        self.transports = dict(epilogue_args.transports)

    @classmethod
    def from_args(cls, args: EpilogueArguments) -> Self:
        return cls(args)

    @property
    def parameters(self) -> list[Any]:
        return list(self.tensors.values())

    @property
    def parameter_names(self) -> list[str]:
        return list(self.tensors)

    def supports(self, args: RuntimeArguments) -> Status:
        return Status.success()
