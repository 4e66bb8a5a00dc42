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
    void *memory = NULL;
    if (entry->path != NULL) {
        *(int32_t *)row->fields[1] = (int32_t)entry->number;
        file = picture_file_read(entry->path, &refusal);
        memory = file.bytes;
    } else {
        memory = record_read(source->collection, entry->number, row->fields[1], &file, &refusal);
    }
    Picture picture = {0};
    if (refusal.status == ND_OK && picture_decode(file, &source->fitting, &picture, &refusal)) {
        picture_fit(&picture, &source->fitting, row->fields[0], &refusal);
    }
    free(picture.memory);
    free(memory);
    if (refusal.status != ND_OK && entry->path != NULL) {
        snprintf(row->problem, ND_MAX_PROBLEM, "%.1000s: %.400s", entry->path, refusal.message);
    } else if (refusal.status != ND_OK) {
        snprintf(row->problem, ND_MAX_PROBLEM, "%.1000s, the record at byte %" PRId64 ": %.400s",
                 source->collection->path, entry->number, refusal.message);
    }
    return refusal.status;
}

static NDField label_field(const Collection *self) {
    if (self->descriptor < 0) {
        return (NDField){ND_INT32, {0}};
    }
    return (NDField){ND_FLOAT32, {self->label_count > 0, {self->label_count}}};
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
