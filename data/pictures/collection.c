/* The handle of a collection, and the loader over it. */
#include "collection.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void release_collection(void *object) {
    Collection *self = object;
    if (self == NULL || atomic_fetch_sub(&self->references, 1) > 1) {
        return;
    }
    for (size_t item = 0; item < self->count; item++) {
        free(self->entries[item].path);
    }
    for (size_t item = 0; item < self->class_count; item++) {
        free(self->classes[item]);
    }
    if (self->descriptor >= 0) {
        close(self->descriptor);
    }
    free(self->entries);
    free(self->classes);
    free(self->path);
    free(self);
}

static const NDHandleType collection_type = {"a set of pictures", release_collection};

static bool take_classes(Collection *self, NDNames classes, Refusal *refusal) {
    for (size_t item = 0; item < classes.count && refusal->status == ND_OK; item++) {
        if (classes.names == NULL || classes.names[item] == NULL) {
            return REFUSED(refusal, ND_ERROR_ARGUMENT, "the name of a class is NULL");
        }
        collection_add_class(self, classes.names[item], refusal);
    }
    return refusal->status == ND_OK;
}

static bool list_pictures(Collection *self, const NDPicturesOptions *options, Refusal *refusal) {
    if (!(self->from >= 0 && self->from < self->to && self->to <= 1)) {
        return REFUSED(refusal, ND_ERROR_ARGUMENT, "the part must have 0 <= from < to <= 1");
    }
    struct stat facts;
    if (self->path == NULL || stat(self->path, &facts) != 0) {
        return refusal_from_errno(refusal);
    }
    if (S_ISDIR(facts.st_mode)) {
        return take_classes(self, options->classes, refusal) && folder_list(self, refusal);
    }
    if (options->classes.count > 0) {
        return REFUSED(refusal, ND_ERROR_ARGUMENT, "only a folder has classes with names");
    }
    self->descriptor = open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return self->descriptor >= 0 ? records_list(self, refusal) : refusal_from_errno(refusal);
}

NDPictures *(nd_pictures)(const char *path, const NDPicturesOptions *options) {
    READ_OPTIONS(NDPicturesOptions, options);
    Refusal refusal = {0};
    Collection *self =
        check_path(path, &refusal) ? refusal_allocate(&refusal, 1, sizeof *self) : NULL;
    if (self != NULL) {
        *self = (Collection){1, strdup(path), -1, .from = chosen.from, .to = chosen.to};
        if (list_pictures(self, &chosen, &refusal) && self->count == 0) {
            refusal_record(&refusal, ND_ERROR_ARGUMENT,
                           "none of its %" PRId64 " pictures is in that part", self->seen);
        }
    }
    if (refusal.status != ND_OK) {
        release_collection(self);
        refusal_report(&refusal, __func__, path, chosen.where);
        return NULL;
    }
    return nd_handle(&collection_type, self, .where = chosen.where);
}

int64_t(nd_pictures_size)(NDPictures *pictures, const NDCallOptions *options) {
    const Collection *self =
        nd_handle_object(__func__, pictures, &collection_type, .where = where_of(options));
    return self != NULL ? (int64_t)self->count : -1;
}

NDNames(nd_pictures_classes)(NDPictures *pictures, const NDCallOptions *options) {
    const Collection *self =
        nd_handle_object(__func__, pictures, &collection_type, .where = where_of(options));
    return self != NULL ? (NDNames){self->class_count, (const char *const *)self->classes}
                        : (NDNames){0};
}

static NDField label_field(const Collection *self) {
    if (self->descriptor < 0) {
        return (NDField){ND_INT32, {0}};
    }
    return (NDField){ND_FLOAT32, {self->label_count > 0, {self->label_count}}};
}

/* Fills in the label, and gives memory to free, within which is the file. */
static void *read_entry(const Collection *self, const Entry *entry, void *label, Encoded *file,
                        Refusal *refusal) {
    if (entry->path == NULL) {
        return record_read(self, entry->number, label, file, refusal);
    }
    *(int32_t *)label = (int32_t)entry->number;
    *file = picture_file_read(entry->path, refusal);
    return file->bytes;
}

static void describe_problem(char *problem, const Collection *self, const Entry *entry,
                             const Refusal *refusal) {
    if (entry->path != NULL) {
        snprintf(problem, ND_MAX_PROBLEM, "%.1000s: %.400s", entry->path, refusal->message);
    } else {
        snprintf(problem, ND_MAX_PROBLEM, "%.1000s, the record at byte %" PRId64 ": %.400s",
                 self->path, entry->number, refusal->message);
    }
}

static NDArray *labelled_picture(const Collection *self, const Entry *entry, NDArray **label,
                                 const NDLoadPictureOptions *options, Refusal *refusal) {
    NDField field = label_field(self);
    size_t count = self->label_count > 0 ? (size_t)self->label_count : 1;
    void *numbers = refusal_allocate(refusal, count, nd_dtype_size(field.dtype));
    Encoded file = {0};
    void *memory = numbers != NULL ? read_entry(self, entry, numbers, &file, refusal) : NULL;
    NDArray *picture = picture_to_array(file, options, refusal);
    if (picture != NULL) {
        *label = nd_from_host(numbers, count * nd_dtype_size(field.dtype), field.shape,
                              .dtype = field.dtype, .ctx = options->ctx, .where = options->where);
    }
    if (*label == NULL) {
        nd_free(picture);
    }
    free(memory);
    free(numbers);
    return *label != NULL ? picture : NULL;
}

NDArray *(nd_pictures_get)(NDPictures *pictures, int64_t position, NDArray **label,
                           const NDLoadPictureOptions *options) {
    READ_OPTIONS(NDLoadPictureOptions, options);
    const Collection *self =
        nd_handle_object(__func__, pictures, &collection_type, .where = chosen.where);
    Refusal refusal = {0};
    if (self != NULL && label == NULL) {
        refusal_record(&refusal, ND_ERROR_ARGUMENT, "the place for the label is NULL");
    } else if (self != NULL && (position < 0 || (size_t)position >= self->count)) {
        refusal_record(&refusal, ND_ERROR_INDEX, "there is no picture %" PRId64 " among %zu",
                       position, self->count);
    }
    if (label != NULL) {
        *label = NULL;
    }
    if (self == NULL || label == NULL || refusal.status != ND_OK) {
        refusal_report(&refusal, __func__, NULL, chosen.where);
        return NULL;
    }
    NDArray *picture = labelled_picture(self, &self->entries[position], label, &chosen, &refusal);
    if (refusal.status != ND_OK) {
        char problem[ND_MAX_PROBLEM];
        describe_problem(problem, self, &self->entries[position], &refusal);
        nd_report_error(__func__, refusal.status, problem, .where = chosen.where);
    }
    return picture;
}

typedef struct Source {
    Collection *collection;
    Fitting fitting;
} Source;

static void release_source(void *source) {
    release_collection(((Source *)source)->collection);
    free(source);
}

static NDStatus read_row(const NDRow *row, void *user_data) {
    const Source *source = user_data;
    const Entry *entry = &source->collection->entries[row->index];
    Refusal refusal = {0};
    Encoded file = {0};
    void *memory = read_entry(source->collection, entry, row->fields[1], &file, &refusal);
    Picture picture = {0};
    if (refusal.status == ND_OK && picture_decode(file, &source->fitting, &picture, &refusal)) {
        picture_fit(&picture, &source->fitting, row->fields[0], &refusal);
    }
    free(picture.memory);
    free(memory);
    if (refusal.status != ND_OK) {
        describe_problem(row->problem, source->collection, entry, &refusal);
    }
    return refusal.status;
}

NDLoader *(nd_picture_loader)(NDPictures *pictures, NDShape crop, int64_t batch_size,
                              const NDPictureLoaderOptions *options) {
    READ_OPTIONS(NDPictureLoaderOptions, options);
    Collection *self =
        nd_handle_object(__func__, pictures, &collection_type, .where = chosen.where);
    Refusal refusal = {0};
    Fitting fitting = {chosen.channels, .crop_share = chosen.crop_share,
                       .most_pixels = chosen.most_pixels};
    Source *source =
        self != NULL && fitting_complete(&fitting, &crop, chosen.interpolation, &refusal)
            ? refusal_allocate(&refusal, 1, sizeof *source)
            : NULL;
    if (source == NULL) {
        refusal_report(&refusal, __func__, NULL, chosen.where);
        return NULL;
    }
    *source = (Source){self, fitting};
    self->references++;
    NDField fields[] = {{ND_UINT8, ND_SHAPE(fitting.channels, fitting.height, fitting.width)},
                        label_field(self)};
    NDLoader *loader =
        nd_callback_loader(read_row, (int64_t)self->count, ((NDFields){2, fields}), batch_size,
                           .shuffle = chosen.shuffle, .drop_last = chosen.drop_last,
                           .ctx = chosen.ctx, .user_data = source, .release = release_source,
                           .threads = chosen.threads, .batches_ahead = chosen.batches_ahead,
                           .skip_failed = chosen.skip_damaged, .where = chosen.where);
    if (loader == NULL) {
        release_source(source);
    }
    return loader;
}
