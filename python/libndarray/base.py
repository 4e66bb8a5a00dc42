"""The library's exceptions, and the names for types that scripts import from here."""

import numpy as np

string_types = (str,)
integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)


class MXNetError(RuntimeError):
    """A failure of the library. Its message starts with the script's line that caused it, which
    for a failed kernel is earlier than the line that reads its result."""


class MXNetValueError(MXNetError, ValueError):
    """A bad argument or shape."""


class MismatchError(MXNetValueError, AssertionError):
    """A parameter that is described or loaded wrongly. MXNet raises an AssertionError."""


class MXNetTypeError(MXNetError, TypeError):
    """A dtype that does not suit."""


class MXNetIndexError(MXNetError, IndexError):
    """An index in square brackets that is out of range."""


class MXNetMemoryError(MXNetError, MemoryError):
    """A device has too little memory."""


class MXNetFileError(MXNetError, OSError):
    """The system could not read or write a file."""


class OutOfScopeError(MXNetError, NotImplementedError):
    """The use of a part of MXNet that libndarray does not have."""


def py_str(text: bytes) -> str:
    return text.decode()
