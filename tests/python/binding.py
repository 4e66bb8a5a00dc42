"""Just enough of libndarray, through ctypes, to compare it with Python libraries."""

import ctypes as c
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

DTYPES = "none float32 float64 float16 bfloat16 int8 uint8 int32 int64 bool".split()
ABSENT = 1
NONE = -(2**63)
BOOL, INTEGER, NUMBER, STRING, INTEGERS, NUMBERS, _, _, ARRAY, INDICES, KEY = range(1, 12)
AT, SLICE, NEW_AXIS, ELLIPSIS, TAKE = range(1, 6)
Handle = c.c_void_p


def struct(base=c.Structure, /, **fields):
    return type("Struct", (base,), {"_fields_": list(fields.items())})


def options_struct(**fields):
    return struct(size=c.c_size_t, where=c.c_char_p, **fields)


Shape = struct(ndim=c.c_int, dims=c.c_int64 * 8)
Context = struct(type=c.c_int, id=c.c_int)
Mode = struct(recording=c.c_bool, training=c.c_bool)
Error = struct(status=c.c_int, message=c.c_char_p, where=c.c_char_p)
Key = struct(words=c.c_uint32 * 2, is_given=c.c_bool)
List = struct(count=c.c_size_t, items=c.c_void_p)
Index = struct(kind=c.c_int, start=c.c_int64, stop=c.c_int64, step=c.c_int64, array=Handle)
Value = struct(c.Union, integer=c.c_int64, number=c.c_double, text=c.c_char_p, list=List, key=Key)
Keyword = struct(name=c.c_char_p, type=c.c_int, value=Value)
OperatorInfo = struct(name=c.c_char_p, function=c.c_char_p, aliases=c.c_char_p)
CreateOptions = options_struct(out=Handle, dtype=c.c_int, ctx=Context)
SaveOptions = options_struct(compress=c.c_bool)
PrintOptions = options_struct(stream=c.c_void_p, style=c.c_int)
HeadsOptions = options_struct(head_grads=List, retain_graph=c.c_bool, train_mode=c.c_bool)


class LibraryError(Exception):
    pass


@dataclass
class Operator:
    name: str
    aliases: list


def options(kind, **fields):
    return c.byref(kind(size=c.sizeof(kind), **fields))


class Library:
    def __init__(self, path):
        self.dll = c.CDLL(path)
        self.dll.nd_set_error_handler(None, None)
        self.dll.nd_last_error.restype = c.POINTER(Error)
        self.borrowed = []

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
    def guard(self, name, returns, *arguments):
        previous = self.call(name + "_begin", returns, *arguments)
        try:
            yield
        finally:
            self.call(name + "_end", None, previous)

    def scope(self):
        self.borrowed.clear()
        return self.guard("scope", c.c_int)

    def recording(self, training=True):
        return self.guard("mode", Mode, c.c_bool(True), c.c_bool(training))

    def context(self, ctx):
        return self.guard("context", Context, ctx)

    def operators(self):
        position = 0
        while info := self.call("operator_at", c.POINTER(OperatorInfo), position):
            yield Operator(info[0].name.decode(), info[0].aliases.decode().split())
            position += 1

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

    def save(self, path, arrays, compress=False, metadata=None):
        named = self.call("dict", Handle, None)
        for name, array in arrays.items():
            self.call("dict_set", c.c_int, named, name.encode(), self.upload(array), None)
        for key, text in (metadata or {}).items():
            self.call("dict_set_metadata", c.c_int, named, key.encode(), text.encode(), None)
        self.call("save", c.c_int, bytes(path), named, options(SaveOptions, compress=compress))

    def load(self, path):
        """Gives the handles by name."""
        named = self.call("load", Handle, bytes(path), None)
        count = self.call("dict_size", c.c_int64, named, None)
        names = [self.call("dict_name", c.c_char_p, named, item, None) for item in range(count)]
        return {name.decode(): self.call("dict_get", Handle, named, name, None) for name in names}

    def printed(self, handle, style):
        libc = c.CDLL(None)
        libc.fmemopen.restype = c.c_void_p
        text = c.create_string_buffer(1 << 16)
        stream = c.c_void_p(libc.fmemopen(text, c.c_size_t(len(text)), b"w"))
        self.call("print", c.c_int, handle, options(PrintOptions, stream=stream, style=style))
        libc.fclose(stream)
        return text.value.decode()

    def list_of(self, kind, items):
        """The memory lasts until the next scope begins."""
        self.borrowed.append((kind * len(items))(*items))
        return List(len(items), c.addressof(self.borrowed[-1]))

    def index(self, item):
        if isinstance(item, slice):
            bounds = [NONE if bound is None else bound for bound in (item.start, item.stop)]
            return Index(SLICE, *bounds, item.step or 1)
        if isinstance(item, np.ndarray):
            return Index(TAKE, array=self.upload(item))
        if item is None or item is Ellipsis:
            return Index(NEW_AXIS if item is None else ELLIPSIS)
        return Index(AT, item)

    def tagged(self, name, value):
        if isinstance(value, Key):
            return KEY, Value(key=value)
        if name == "key":
            return INDICES, Value(list=self.list_of(Index, [self.index(item) for item in value]))
        if isinstance(value, Handle):
            return ARRAY, Value(integer=value.value)
        if isinstance(value, str):
            return STRING, Value(text=value.encode())
        if isinstance(value, float):
            return NUMBER, Value(number=value)
        if isinstance(value, int):
            return INTEGER, Value(integer=value)
        if any(isinstance(item, float) for item in value):
            return NUMBERS, Value(list=self.list_of(c.c_double, value))
        items = [NONE if item is None else item for item in value]
        return INTEGERS, Value(list=self.list_of(c.c_int64, items))

    def invoke(self, name, *inputs, **keywords):
        """Gives a list of results. A keyword that is None is left out."""
        given = [
            Keyword(key.encode(), *self.tagged(key, value))
            for key, value in keywords.items()
            if value is not None
        ]
        self.borrowed.append(given)
        lists = self.list_of(Handle, inputs), self.list_of(Keyword, given)
        results = self.call("invoke_all", Handle, name.encode(), *lists, None)
        count = self.call("dict_size", c.c_int64, results, None)
        return [self.call("dict_get", Handle, results, b"%d" % item, None) for item in range(count)]

    def backward(self, heads, head_grads):
        chosen = options(HeadsOptions, head_grads=self.list_of(Handle, head_grads))
        self.call("autograd_backward", c.c_int, self.list_of(Handle, heads), chosen)
