/* MXNet's RecordIO. A record is one or more parts, each of them a magic word, a word that has its
 * kind and its length, and its bytes, padded to a word. The writer cuts a record wherever it holds
 * the magic word, and leaves that out. The record of a picture starts with its labels. */
#include "collection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint32_t magic = 0xCED7230AU;

enum {
    LENGTH_BITS = 29,
    WORD = 4,
    MOST_LABELS = 1 << 16
};

typedef enum PartKind {
    WHOLE,
    FIRST,
    MIDDLE,
    LAST
} PartKind;

typedef struct Part {
    int64_t start; /* of its bytes */
    size_t size;
    int64_t end;
    bool is_last;
} Part;

typedef struct Heading {
    uint32_t label_count; /* that follow it; with none, the label is here */
    float label;
    uint64_t identifiers[2];
} Heading;

static bool read_at(const Collection *self, void *into, size_t size, int64_t start,
                    Refusal *refusal) {
    ssize_t done = pread(self->descriptor, into, size, start);
    if (done < 0) {
        return refusal_from_errno(refusal);
    }
    return (size_t)done == size ||
           BAD_FORMAT(refusal, "the file is cut off at byte %" PRId64, start + done);
}

static bool read_part(const Collection *self, int64_t start, bool is_first, Part *part,
                      Refusal *refusal) {
    uint32_t words[2] = {0};
    if (!read_at(self, words, sizeof words, start, refusal)) {
        return false;
    }
    uint32_t kind = words[1] >> LENGTH_BITS;
    if (words[0] != magic || kind > LAST || is_first != (kind == WHOLE || kind == FIRST)) {
        return BAD_FORMAT(refusal, "it is damaged at byte %" PRId64, start);
    }
    size_t size = words[1] & ((1U << LENGTH_BITS) - 1);
    start += (int64_t)sizeof words;
    *part = (Part){start, size, start + (int64_t)((size + WORD - 1) / WORD * WORD),
                   kind == WHOLE || kind == LAST};
    return true;
}

/* Gives the record's size, and where the next starts. It also reads as many bytes as there is room
 * for. */
static bool follow_parts(const Collection *self, int64_t *place, Encoded room, size_t *size,
                         Refusal *refusal) {
    Part part = {.end = *place};
    for (*size = 0; !part.is_last;) {
        bool is_first = part.end == *place;
        if (!read_part(self, part.end, is_first, &part, refusal)) {
            return false;
        }
        if (!is_first && *size + WORD <= room.size) {
            memcpy(room.bytes + *size, &magic, WORD);
        }
        *size += is_first ? 0 : WORD;
        size_t spare = *size < room.size ? room.size - *size : 0;
        if (spare > 0 && !read_at(self, room.bytes + *size, spare < part.size ? spare : part.size,
                                  part.start, refusal)) {
            return false;
        }
        *size += part.size;
    }
    *place = part.end;
    return true;
}

/* im2rec writes a single label in either place. */
static int64_t count_labels(const Heading *heading) {
    return heading->label_count > 1 ? heading->label_count : 0;
}

static bool read_first_heading(Collection *self, Refusal *refusal) {
    uint32_t word = 0;
    if (pread(self->descriptor, &word, sizeof word, 0) >= 0 && word != magic) {
        return BAD_FORMAT(
            refusal, "it is neither a folder nor a RecordIO file, whose name usually ends in .rec");
    }
    Heading heading = {0};
    size_t size = 0;
    if (!follow_parts(self, &(int64_t){0}, (Encoded){(unsigned char *)&heading, sizeof heading},
                      &size, refusal)) {
        return false;
    }
    self->label_count = count_labels(&heading);
    return self->label_count <= MOST_LABELS ||
           BAD_FORMAT(refusal, "its records are not pictures, or have more than %d labels",
                      MOST_LABELS);
}

/* It needs no .idx file, which could be missing or stale, since each part says where the next
 * starts. */
bool records_list(Collection *self, Refusal *refusal) {
    struct stat facts;
    if (fstat(self->descriptor, &facts) != 0) {
        return refusal_from_errno(refusal);
    }
    bool is_sound = read_first_heading(self, refusal);
    int64_t place = 0;
    while (is_sound && place < facts.st_size) {
        int64_t start = place;
        size_t size = 0;
        is_sound = follow_parts(self, &place, (Encoded){0}, &size, refusal) &&
                   collection_add(self, NULL, start, refusal);
    }
    return is_sound &&
           (place == facts.st_size ||
            BAD_FORMAT(refusal, "the file is cut off, in record %" PRId64, self->seen - 1));
}

static bool take_labels(const Collection *self, Encoded record, float *labels, Encoded *file,
                        Refusal *refusal) {
    Heading heading = {0};
    memcpy(&heading, record.bytes, record.size < sizeof heading ? record.size : sizeof heading);
    size_t start = sizeof heading + heading.label_count * sizeof(float);
    if (start > record.size) {
        return BAD_FORMAT(refusal, "it is too short for its labels");
    }
    if (count_labels(&heading) != self->label_count) {
        return BAD_FORMAT(refusal, "it has another number of labels than the first record");
    }
    *labels = heading.label;
    memcpy(labels, record.bytes + sizeof heading, start - sizeof heading);
    *file = (Encoded){record.bytes + start, record.size - start};
    return true;
}

void *record_read(const Collection *self, int64_t start, float *labels, Encoded *file,
                  Refusal *refusal) {
    Encoded record = {0};
    if (follow_parts(self, &(int64_t){start}, record, &record.size, refusal) &&
        (record.size <= LARGEST_FILE ||
         BAD_FORMAT(refusal, "it is larger than %d bytes", LARGEST_FILE))) {
        record.bytes = refusal_allocate(refusal, record.size, 1);
    }
    (void)(record.bytes != NULL && follow_parts(self, &start, record, &(size_t){0}, refusal) &&
           take_labels(self, record, labels, file, refusal));
    return record.bytes;
}
