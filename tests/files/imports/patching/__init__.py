from . import part
from . import unused as unused

part.VALUE = 42
