/* libndarray-data: tokenizers, pictures, and logs for TensorBoard. The rules at the top of
 * <ndarray.h> hold here too. Any number of threads may use one of its objects. */
#ifndef NDARRAY_DATA_H
#define NDARRAY_DATA_H

#include <ndarray.h>

/* A byte-level BPE tokenizer, as those of GPT-2, SmolLM and Llama 3 are. It is a handle. */
typedef struct NDTokenizer NDTokenizer;

/* Reads a tokenizer.json, or a model's folder that holds one. A folder may have GPT-2's vocab.json
 * and merges.txt instead. Any other kind of tokenizer is refused by name. */
ND_API NDTokenizer *nd_tokenizer_load(const char *path, const NDCallOptions *options);
#define nd_tokenizer_load(...) ND_DETAIL_CALL(1, nd_tokenizer_load, NDCallOptions, __VA_ARGS__)

/* The same from the metadata of a GGUF file, as nd_load gives it. */
ND_API NDTokenizer *nd_tokenizer_from_gguf(NDDict *model, const NDCallOptions *options);
#define nd_tokenizer_from_gguf(...)                                                                \
    ND_DETAIL_CALL(1, nd_tokenizer_from_gguf, NDCallOptions, __VA_ARGS__)

typedef struct NDTokenizeOptions {
    size_t size;
    const char *where;
    NDContext ctx;
    int64_t length;     /* of the text in bytes; left out, it ends at its first zero byte */
    bool parse_special; /* take "<|endoftext|>" and the like for those tokens, and not for text */
    bool add_bos;       /* start with the token that begins a text, if the tokenizer adds one */
} NDTokenizeOptions;
#define ND_DETAIL_DEFAULTS_NDTokenizeOptions .length = -1, .add_bos = true,

/* An int32 vector. Text that is not UTF-8, or has a byte that no token spells, is an error. */
ND_API NDArray *nd_tokenize(NDTokenizer *tokenizer, const char *text,
                            const NDTokenizeOptions *options);
#define nd_tokenize(...) ND_DETAIL_CALL(2, nd_tokenize, NDTokenizeOptions, __VA_ARGS__)

/* Waits for the tokens, and writes their text as snprintf does: as much as fits in `capacity`
 * bytes, with a zero byte after it. Returns the whole text's length, or -1 on failure. A single
 * token may be only a part of a character. */
ND_API int64_t nd_detokenize(NDTokenizer *tokenizer, NDArray *tokens, char *text, size_t capacity,
                             const NDCallOptions *options);
#define nd_detokenize(...) ND_DETAIL_CALL(4, nd_detokenize, NDCallOptions, __VA_ARGS__)

/* The one token whose text this is, such as "<|im_end|>". With none it is -1, and no error. */
ND_API int64_t nd_tokenizer_find(NDTokenizer *tokenizer, const char *text,
                                 const NDCallOptions *options);
#define nd_tokenizer_find(...) ND_DETAIL_CALL(2, nd_tokenizer_find, NDCallOptions, __VA_ARGS__)

/* The number of tokens, or -1 on failure. */
ND_API int64_t nd_tokenizer_size(NDTokenizer *tokenizer, const NDCallOptions *options);
#define nd_tokenizer_size(...) ND_DETAIL_CALL(1, nd_tokenizer_size, NDCallOptions, __VA_ARGS__)

/* A picture is an array of (channels, height, width), and a batch has one more axis in front. Its
 * elements are uint8, or floats from 0 to 1. */

typedef struct NDLoadPictureOptions {
    size_t size;
    const char *where;
    NDContext ctx;
    NDShape crop; /* (height, width), or one side: scale it to cover that, and keep the middle */
    int channels; /* 3 for RGB, 1 for grey, or with no crop 4 for RGBA */
    const char *interpolation; /* Pillow's "bilinear", "bicubic", "lanczos", "hamming", "box" or
                                  "nearest" */
    double crop_share;         /* how much of the picture's tighter axis the crop covers */
    int64_t most_pixels;       /* a larger picture is refused before it is decoded */
} NDLoadPictureOptions;
#define ND_DETAIL_DEFAULTS_NDLoadPictureOptions                                                    \
    .channels = 3, .interpolation = "bilinear", .crop_share = 1, .most_pixels = 1 << 27,

/* A JPEG or PNG file as uint8, turned as its EXIF data says. */
ND_API NDArray *nd_load_picture(const char *path, const NDLoadPictureOptions *options);
#define nd_load_picture(...) ND_DETAIL_CALL(1, nd_load_picture, NDLoadPictureOptions, __VA_ARGS__)

/* The same from the bytes of such a file. */
ND_API NDArray *nd_decode_picture(const void *bytes, size_t size,
                                  const NDLoadPictureOptions *options);
#define nd_decode_picture(...)                                                                     \
    ND_DETAIL_CALL(2, nd_decode_picture, NDLoadPictureOptions, __VA_ARGS__)

typedef struct NDSavePictureOptions {
    size_t size;
    const char *where;
    int64_t columns; /* of a batch's grid; left out, the grid is about square */
    int gap;         /* pixels between its pictures */
    int quality;     /* of a JPEG, from 1 to 100 */
} NDSavePictureOptions;
#define ND_DETAIL_DEFAULTS_NDSavePictureOptions .gap = 2, .quality = 90,

/* Waits, and replaces a .png or .jpg file atomically. It takes a picture of 1, 3 or 4 channels, a
 * batch of them, which becomes a grid, or (height, width). Floats outside 0 to 1 are clipped. */
ND_API NDStatus nd_save_picture(const char *path, NDArray *pictures,
                                const NDSavePictureOptions *options);
#define nd_save_picture(...) ND_DETAIL_CALL(2, nd_save_picture, NDSavePictureOptions, __VA_ARGS__)

/* Pictures on disk, with their labels. It is a handle. */
typedef struct NDPictures NDPictures;

typedef struct NDPicturesOptions {
    size_t size;
    const char *where;
    double from; /* keep a part, such as from 0 to 0.8, which is spread evenly over the whole */
    double to;
    NDNames classes; /* numbers the class folders as this list does; left out, in the order of their
                        names */
} NDPicturesOptions;
#define ND_DETAIL_DEFAULTS_NDPicturesOptions .to = 1,

/* Lists a folder that has a folder of pictures for each class, or a RecordIO file of MXNet's
 * im2rec. */
ND_API NDPictures *nd_pictures(const char *path, const NDPicturesOptions *options);
#define nd_pictures(...) ND_DETAIL_CALL(1, nd_pictures, NDPicturesOptions, __VA_ARGS__)

/* How many there are, or -1 on failure. */
ND_API int64_t nd_pictures_size(NDPictures *pictures, const NDCallOptions *options);
#define nd_pictures_size(...) ND_DETAIL_CALL(1, nd_pictures_size, NDCallOptions, __VA_ARGS__)

/* The names of the classes, which last as long as the handle. A RecordIO file has none. */
ND_API NDNames nd_pictures_classes(NDPictures *pictures, const NDCallOptions *options);
#define nd_pictures_classes(...) ND_DETAIL_CALL(1, nd_pictures_classes, NDCallOptions, __VA_ARGS__)

/* One of them, as nd_load_picture would give it, and its label as in a loader's batch. */
ND_API NDArray *nd_pictures_get(NDPictures *pictures, int64_t position, NDArray **label,
                                const NDLoadPictureOptions *options);
#define nd_pictures_get(...) ND_DETAIL_CALL(3, nd_pictures_get, NDLoadPictureOptions, __VA_ARGS__)

typedef struct NDPictureLoaderOptions {
    size_t size;
    const char *where;
    bool shuffle; /* these five are as for nd_callback_loader */
    bool drop_last;
    NDContext ctx;
    int threads;
    int batches_ahead;
    bool skip_damaged;         /* leave such pictures out, and report them: see nd_loader_skipped */
    int channels;              /* 3 for RGB, or 1 for grey */
    const char *interpolation; /* Pillow's "bilinear", "bicubic", "lanczos", "hamming", "box" or
                                  "nearest" */
    double crop_share;         /* how much of the picture's tighter axis the crop covers */
    int64_t most_pixels;       /* a larger picture is refused before it is decoded */
} NDPictureLoaderOptions;
#define ND_DETAIL_DEFAULTS_NDPictureLoaderOptions                                                  \
    .channels = 3, .interpolation = "bilinear", .crop_share = 1, .most_pixels = 1 << 27,

/* Each batch has the pictures, as uint8 and cropped as by nd_load_picture, and then their labels.
 * Those are int32 for a folder. For RecordIO they are float32, with a second axis if a record has
 * several. */
ND_API NDLoader *nd_picture_loader(NDPictures *pictures, NDShape crop, int64_t batch_size,
                                   const NDPictureLoaderOptions *options);
#define nd_picture_loader(...)                                                                     \
    ND_DETAIL_CALL(3, nd_picture_loader, NDPictureLoaderOptions, __VA_ARGS__)

/* These work on a batch, on its device, and each picture has draws of its own. A key that is left
 * out is the next draw of the stream. They act in any mode, so leave them out to evaluate. */

typedef struct NDRandomCropOptions {
    size_t size;
    const char *where;
    NDRandomKey key;
    int64_t pad; /* first adds so many black pixels on each side */
} NDRandomCropOptions;
#define ND_DETAIL_DEFAULTS_NDRandomCropOptions

/* A rectangle of (height, width), or a square, from anywhere in each picture. */
ND_API NDArray *nd_random_crop(NDArray *pictures, NDShape crop, const NDRandomCropOptions *options);
#define nd_random_crop(...) ND_DETAIL_CALL(2, nd_random_crop, NDRandomCropOptions, __VA_ARGS__)

typedef struct NDRandomFlipOptions {
    size_t size;
    const char *where;
    NDRandomKey key;
    double probability;
    bool vertical; /* exchange top and bottom, and not left and right */
} NDRandomFlipOptions;
#define ND_DETAIL_DEFAULTS_NDRandomFlipOptions .probability = 0.5,

/* Mirrors some of the pictures. */
ND_API NDArray *nd_random_flip(NDArray *pictures, const NDRandomFlipOptions *options);
#define nd_random_flip(...) ND_DETAIL_CALL(1, nd_random_flip, NDRandomFlipOptions, __VA_ARGS__)

typedef struct NDColorJitterOptions {
    size_t size;
    const char *where;
    NDRandomKey key;
    double brightness; /* each of these three is multiplied by a factor within so much of 1 */
    double contrast;
    double saturation;
    double hue; /* colours turn about the grey axis by up to this share of a turn, at most 0.5 */
} NDColorJitterOptions;
#define ND_DETAIL_DEFAULTS_NDColorJitterOptions

/* Changes those four, in that order. It gives floats from 0 to 1. */
ND_API NDArray *nd_color_jitter(NDArray *pictures, const NDColorJitterOptions *options);
#define nd_color_jitter(...) ND_DETAIL_CALL(1, nd_color_jitter, NDColorJitterOptions, __VA_ARGS__)

typedef struct NDNormalizePicturesOptions {
    size_t size;
    const char *where;
    NDValues
        mean; /* for each channel, or one for all, on the scale from 0 to 1; left out, ImageNet's */
    NDValues deviation;
} NDNormalizePicturesOptions;
#define ND_DETAIL_DEFAULTS_NDNormalizePicturesOptions

/* (x - mean) / deviation, as floats. */
ND_API NDArray *nd_normalize_pictures(NDArray *pictures, const NDNormalizePicturesOptions *options);
#define nd_normalize_pictures(...)                                                                 \
    ND_DETAIL_CALL(1, nd_normalize_pictures, NDNormalizePicturesOptions, __VA_ARGS__)

/* A log that TensorBoard reads. It is a handle. Each entry is in the file once its call returns. */
typedef struct NDEventLog NDEventLog;

typedef struct NDEventLogOptions {
    size_t size;
    const char *where;
    int64_t resume_at; /* TensorBoard then forgets what earlier logs there have from this step on */
} NDEventLogOptions;
#define ND_DETAIL_DEFAULTS_NDEventLogOptions .resume_at = -1,

/* Starts a new file in the folder, which it makes if need be. */
ND_API NDEventLog *nd_event_log(const char *folder, const NDEventLogOptions *options);
#define nd_event_log(...) ND_DETAIL_CALL(1, nd_event_log, NDEventLogOptions, __VA_ARGS__)

/* Adds a point to the curve of this name. */
ND_API NDStatus nd_event_log_scalar(NDEventLog *log, const char *name, int64_t step, double value,
                                    const NDCallOptions *options);
#define nd_event_log_scalar(...) ND_DETAIL_CALL(4, nd_event_log_scalar, NDCallOptions, __VA_ARGS__)

/* Waits, and adds what nd_save_picture would draw. */
ND_API NDStatus nd_event_log_picture(NDEventLog *log, const char *name, int64_t step,
                                     NDArray *pictures, const NDSavePictureOptions *options);
#define nd_event_log_picture(...)                                                                  \
    ND_DETAIL_CALL(4, nd_event_log_picture, NDSavePictureOptions, __VA_ARGS__)

#endif
