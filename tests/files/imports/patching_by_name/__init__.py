import importlib

importlib.import_module(".part", __package__).VALUE = 42
