/* The targets that exercise the library. */
#include "fuzz/fuzz.h"

const Target targets[] = {
    {"calls", run_calls, sow_calls},
    {"params", run_reader, sow_reader},
    {"idx", run_reader, sow_reader},
    {"npy", run_reader, sow_reader},
    {"npz", run_reader, sow_reader},
    {"safetensors", run_reader, sow_reader},
    {"csv", run_reader, sow_reader},
    {"checkpoint", run_checkpoint, sow_checkpoint},
    {"cache", run_cache, sow_cache},
    {"gguf", run_reader, sow_gguf},
    {"tokenizer", run_tokenizer, sow_tokenizer},
    {"vocabulary", run_tokenizer, sow_gguf},
    {"onnx", run_model, sow_onnx},
    {"symbol", run_model, sow_symbol},
    {"records", run_records, sow_pictures},
    {"picture", run_picture, sow_pictures},
    {NULL},
};
