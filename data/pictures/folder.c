/* A folder of class folders. Names are in the order of their bytes, whatever the locale or the
 * disk. */
#include "collection.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>

typedef struct Walk {
    Collection *collection;
    bool has_fixed_classes;
    int64_t class;
    int64_t seen_before_class;
    Refusal *refusal;
} Walk;

static int by_name(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* What file managers and archivers leave behind, such as .DS_Store and ._photo.jpg. */
static bool is_litter(const char *name) {
    return fnmatch("@(.*|__MACOSX|@eaDir|$RECYCLE.BIN|lost+found)", name, FNM_EXTMATCH) == 0;
}

static bool starts_as_a_picture(const FTSENT *entry) {
    unsigned char start[4];
    FILE *stream = entry->fts_info == FTS_F ? fopen(entry->fts_accpath, "rbe") : NULL;
    if (stream == NULL) {
        return false;
    }
    Encoded file = {start, fread(start, 1, sizeof start, stream)};
    fclose(stream);
    return is_jpeg(file) || is_png(file);
}

/* Formats that we cannot read are listed too, so that they are reported, and not quietly left out.
 * Downloads may have any ending, such as .jpg_large, so those files are looked into. */
static bool is_picture(const FTSENT *entry) {
    static const char endings[] =
        "*.@(jpg|jpeg|jpe|jfif|png|gif|bmp|webp|tif|tiff|heic|heif|hif|avif|jxl|jp2|ppm|pgm|"
        "tga|psd|exr|dng|cr2|cr3|nef|arw|orf|raf|rw2)";
    return fnmatch(endings, entry->fts_name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
           starts_as_a_picture(entry);
}

/* Many data sets come as folders for training and testing, each of which holds the classes. */
static bool check_not_parts(const Collection *self, Refusal *refusal) {
    for (size_t item = 0; item < self->class_count; item++) {
        if (fnmatch("@(train|training|val|valid|validation|test|testing)", self->classes[item],
                    FNM_EXTMATCH | FNM_CASEFOLD) != 0) {
            return true;
        }
    }
    return BAD_FORMAT(refusal,
                      "its folders, such as '%s', look like parts of a data set; give one of "
                      "those, or name them as .classes",
                      self->classes[0]);
}

/* The search goes on from the last class, since the given ones are usually in order too. */
static bool enter_class(Walk *walk, const char *name) {
    Collection *collection = walk->collection;
    walk->seen_before_class = collection->seen;
    if (!walk->has_fixed_classes) {
        walk->class = (int64_t)collection->class_count;
        return collection_add_class(collection, name, walk->refusal);
    }
    for (size_t tried = 0; tried < collection->class_count; tried++) {
        if (strcmp(collection->classes[walk->class], name) == 0) {
            return true;
        }
        walk->class = (walk->class + 1) % (int64_t)collection->class_count;
    }
    return REFUSED(walk->refusal, ND_ERROR_KEY, "the folder '%s' is none of the given classes",
                   name);
}

static bool visit(Walk *walk, const FTSENT *entry) {
    bool is_class = entry->fts_level == 1;
    char cause[128];
    switch (entry->fts_info) {
    case FTS_D:
        return !is_class || enter_class(walk, entry->fts_name);
    case FTS_DP:
        return !is_class || walk->has_fixed_classes ||
               walk->collection->seen > walk->seen_before_class ||
               BAD_FORMAT(walk->refusal, "the class folder '%s' has no pictures", entry->fts_name);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return REFUSED(walk->refusal, ND_ERROR_FILE, "%s: %s", entry->fts_path,
                       strerror_r(entry->fts_errno, cause, sizeof cause));
    case FTS_SLNONE:
        if (!is_picture(entry) || is_class) {
            return REFUSED(walk->refusal, ND_ERROR_FILE, "the link %s leads nowhere",
                           entry->fts_path);
        }
        break;
    default:
        break;
    }
    return is_class || !is_picture(entry) ||
           collection_add(walk->collection, entry->fts_path, walk->class, walk->refusal);
}

bool folder_list(Collection *self, Refusal *refusal) {
    FTS *tree = fts_open((char *[]){self->path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (tree == NULL) {
        return refusal_from_errno(refusal);
    }
    Walk walk = {self, self->class_count > 0, .refusal = refusal};
    for (bool goes_on = true; goes_on;) {
        errno = 0;
        FTSENT *entry = fts_read(tree);
        if (entry == NULL) {
            (void)(errno != 0 && refusal_from_errno(refusal));
            break;
        }
        goes_on = entry->fts_level > 0 && is_litter(entry->fts_name)
                      ? fts_set(tree, entry, FTS_SKIP) == 0
                      : visit(&walk, entry);
    }
    fts_close(tree);
    return refusal->status == ND_OK &&
           (self->seen == 0 || walk.has_fixed_classes || check_not_parts(self, refusal)) &&
           (self->seen > 0 ||
            BAD_FORMAT(refusal, "it has no class folders with pictures; the pictures of each class "
                                "go in a folder of their own"));
}
