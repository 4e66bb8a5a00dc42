/* What the libFuzzer targets share. One program holds several, and --target=NAME picks one. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <ndarray.h>

typedef struct Target {
    const char *name;
    void (*run)(const char *name, const uint8_t *bytes, size_t size);
    void (*sow)(const char *name, const char *folder); /* optional: writes first inputs there */
} Target;

/* Each program has this table, which ends with a zeroed target. */
extern const Target targets[];

/* Reports a finding, by aborting. */
#define EXPECT(condition) ((condition) ? (void)0 : report_finding(ND_HERE ": " #condition))
_Noreturn void report_finding(const char *text);

void write_whole_file(const char *path, const void *bytes, size_t size);

/* models.c, pictures.c, readers.c, tokenizers.c and sequences.c */
void run_model(const char *name, const uint8_t *bytes, size_t size);
void sow_onnx(const char *name, const char *folder);
void sow_symbol(const char *name, const char *folder);
void run_records(const char *name, const uint8_t *bytes, size_t size);
void run_picture(const char *name, const uint8_t *bytes, size_t size);
void sow_pictures(const char *name, const char *folder);
void run_tokenizer(const char *name, const uint8_t *bytes, size_t size);
void sow_tokenizer(const char *name, const char *folder);
void sow_gguf(const char *name, const char *folder);
void run_reader(const char *name, const uint8_t *bytes, size_t size);
void sow_reader(const char *name, const char *folder);
void run_checkpoint(const char *name, const uint8_t *bytes, size_t size);
void sow_checkpoint(const char *name, const char *folder);
void run_cache(const char *name, const uint8_t *bytes, size_t size);
void sow_cache(const char *name, const char *folder);
void run_calls(const char *name, const uint8_t *bytes, size_t size);
void sow_calls(const char *name, const char *folder);

/* NOLINTBEGIN(readability-non-const-parameter): these are libFuzzer's */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
/* NOLINTEND(readability-non-const-parameter) */

#endif
