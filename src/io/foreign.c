/* Files that people try to load, and what to tell them. */
#include "base/memory.h"
#include "io/formats.h"
#include <string.h>

bool refuse_pytorch(void) {
    return FAIL(ND_ERROR_FORMAT,
                "it is a PyTorch file, which is a Python pickle. Convert it in Python: "
                "safetensors.torch.save_file(torch.load('model.pt', weights_only=True), "
                "'model.safetensors')");
}

bool refuse_if_foreign(const Input *input) {
    static const char *const kinds[][2] = {
        {"\x80\x02", "a Python pickle; save its arrays with numpy.savez"},
        {"\x80\x03", "a Python pickle; save its arrays with numpy.savez"},
        {"\x80\x04", "a Python pickle; save its arrays with numpy.savez"},
        {"\x80\x05", "a Python pickle; save its arrays with numpy.savez"},
        {"version https://git-lfs", "only Git LFS's pointer to the file; run git lfs pull"},
        {"\x89HDF", "an HDF5 file; save its arrays with numpy.savez"},
        {"\xd0\xcf\x11\xe0", "an old Office document; export it as CSV"},
        {"PAR1\x15", "a Parquet file; export it as CSV"},
        {"BZh9", "compressed with bzip2; unpack it, or use gzip"},
        {"\xfd\x37zXZ", "compressed with xz; unpack it, or use gzip"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
        {"<!DOCTYPE", "a web page, so its download may have failed"},
        {"<!doctype", "a web page, so its download may have failed"},
        {"<html", "a web page, so its download may have failed"},
    };
    if (STARTS_WITH(input, "\x80\x02\x8a\x0a")) {
        return refuse_pytorch();
    }
    for (size_t item = 0; item < COUNT_OF(kinds); item++) {
        if (input_starts_with(input, kinds[item][0], strlen(kinds[item][0]))) {
            return FAIL(ND_ERROR_FORMAT, "it is %s", kinds[item][1]);
        }
    }
    return true;
}
