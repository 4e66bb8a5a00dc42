"""Just enough of libndarray, through ctypes, to compare it with Python libraries."""

import ctypes as c
from contextlib import contextmanager

import numpy as np

DTYPES = [
    "",
    "float32",
    "float64",
    "float16",
    "bfloat16",
    "int8",
    "uint8",
    "int32",
    "int64",
    "bool",
]
ABSENT = 1
Handle = c.c_void_p


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Shape = struct(ndim=c.c_int, dims=c.c_int64 * 8)
Context = struct(type=c.c_int, id=c.c_int)
Error = struct(status=c.c_int, message=c.c_char_p, where=c.c_char_p)
CreateOptions = struct(size=c.c_size_t, where=c.c_char_p, out=Handle, dtype=c.c_int, ctx=Context)
PrintOptions = struct(size=c.c_size_t, where=c.c_char_p, stream=c.c_void_p)


class LibraryError(Exception):
    pass


def options(kind, **fields):
    return c.byref(kind(size=c.sizeof(kind), **fields))


class Library:
    def __init__(self, path):
        self.dll = c.CDLL(path)
        self.dll.nd_set_error_handler(None, None)
        self.dll.nd_last_error.restype = c.POINTER(Error)

    def call(self, name, returns, *arguments):
        function = getattr(self.dll, "nd_" + name)
        function.restype = returns
        result = function(*arguments)
        if error := self.dll.nd_last_error():
            message = error.contents.message.decode()
            self.dll.nd_clear_error()
            raise LibraryError(message)
        return Handle(result) if returns is Handle else result

    @contextmanager
    def scope(self):
        token = self.dll.nd_scope_begin()
        try:
            yield
        finally:
            self.dll.nd_scope_end(token)

    def upload(self, array):
        data = array.tobytes()
        shape = Shape(array.ndim, array.shape)
        chosen = options(CreateOptions, out=ABSENT, dtype=DTYPES.index(array.dtype.name))
        return self.call("from_host", Handle, data, c.c_size_t(len(data)), shape, chosen)

    def download(self, handle):
        shape = self.call("shape", Shape, handle, None)
        dtype = DTYPES[self.call("dtype", c.c_int, handle, None)]
        array = np.empty(shape.dims[: shape.ndim], dtype)
        address = c.c_void_p(array.ctypes.data)
        self.call("to_host", c.c_int, handle, address, c.c_size_t(array.nbytes), None)
        return array

    def printed(self, handle):
        libc = c.CDLL(None)
        libc.fmemopen.restype = c.c_void_p
        text = c.create_string_buffer(1 << 16)
        stream = c.c_void_p(libc.fmemopen(text, c.c_size_t(len(text)), b"w"))
        self.call("print", c.c_int, handle, options(PrintOptions, stream=stream))
        libc.fclose(stream)
        return text.value.decode()
