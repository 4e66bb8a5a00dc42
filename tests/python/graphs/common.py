"""Importing and exporting through ctypes, and ONNX Runtime as the peer."""

import argparse
import ctypes as c

import numpy as np
import onnxruntime
from binding import Context, Handle, Library, LibraryError, List, options, options_struct

NO_AXIS = -(2**31)
UNNAMED = 1
Function = c.CFUNCTYPE(c.c_void_p, c.POINTER(c.c_void_p), c.c_void_p)
ImportOptions = options_struct(ctx=Context, params=c.c_char_p)
ExportOptions = options_struct(
    user_data=c.c_void_p,
    parameters=Handle,
    input_names=List,
    output_names=List,
    batch_axis=c.c_int,
    external_data=c.c_bool,
)

onnxruntime.set_default_logger_severity(4)


class Graph:
    """An imported model. It lasts as long as the scope that it was made in."""

    def __init__(self, library, path, ctx="cpu:0"):
        self.library = library
        self.ctx = library.call("parse_context", Context, ctx.encode(), None)
        self.handle = library.call(
            "import", Handle, bytes(path), options(ImportOptions, ctx=self.ctx)
        )

    def names(self, kind):
        names = []
        port = c.POINTER(c.c_char_p)
        while found := self.library.call(f"graph_{kind}", port, self.handle, len(names), None):
            names.append(found[0].decode())
        return names

    def call(self, handles):
        library, count = self.library, len(self.names("output"))
        result = library.call("call", Handle, self.handle, library.list_of(Handle, handles), None)
        if count == 1:
            return [result]
        return [
            library.call("tuple_get", Handle, result, c.c_int64(item), None)
            for item in range(count)
        ]

    def __call__(self, *arrays):
        library = self.library
        with library.scope(), library.context(self.ctx):
            results = self.call([library.upload(array) for array in arrays])
            return [library.download(result) for result in results]


def export(library, path, function, examples, batch_axis=0, parameters=UNNAMED):
    """The function takes a list of handles, and gives one."""
    failures = []

    def call_back(handles, _):
        try:
            results = function([Handle(handles[item]) for item in range(len(examples))])
            return library.call("tuple", Handle, library.list_of(Handle, results), None).value
        except LibraryError as error:
            failures.append(error)
            return None

    chosen = options(ExportOptions, parameters=parameters, batch_axis=batch_axis)
    inputs = library.list_of(Handle, [library.upload(array) for array in examples])
    try:
        library.call("export", c.c_int, bytes(path), Function(call_back), inputs, chosen)
    except LibraryError as error:
        raise failures[0] if failures else error from None


class Runtime:
    def __init__(self, path):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, settings)

    def __call__(self, *arrays):
        names = [port.name for port in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, arrays, strict=True)))


def check_close(what, ours, theirs, tolerance=1e-3):
    """Each error is taken against the greatest magnitude, unless that is more than 1."""
    worst = 0
    for own, other in zip(ours, theirs, strict=True):
        assert own.shape == other.shape, f"{what}: {own.shape} against {other.shape}"
        worst = np.maximum(worst, np.abs(own - other).max() / min(np.abs(other).max(), 1))
    print(f"{what}: within {worst:.1e}", flush=True)
    assert worst <= tolerance, what


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("library", type=Library)
    parser.add_argument("--ctx", nargs="+", default=["cpu:0"])
    return parser
