from . import part, unused

part.VALUE = 42
