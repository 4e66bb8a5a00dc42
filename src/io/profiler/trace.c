/* Numbers are written as integers, so that no locale can put a comma in them. */
#include "io/profiler/trace.h"

#include "base/escape.h"
#include <inttypes.h>

enum {
    MOST_TRACKS = 1024
};

/* In the order of their first events. Past the last, threads share one. */
typedef struct Tracks {
    Track list[MOST_TRACKS];
    int count;
} Tracks;

/* A file's name may hold any bytes. */
static void write_string(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text != '\0') {
        Character character = first_character(text);
        if (!character.is_utf8 || character.is_control || *text == '"' || *text == '\\') {
            fprintf(stream, "\\u%04x", character.code);
        } else {
            fwrite(text, 1, character.length, stream);
        }
        text += character.length;
    }
    fputc('"', stream);
}

static void write_track(FILE *stream, const Track *track, int number) {
    fprintf(stream, ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\",", number);
    if (track->kind == TRACK_CALLER) {
        fprintf(stream, "\"args\":{\"name\":\"caller %d\"}}", track->caller);
    } else {
        fprintf(stream, "\"args\":{\"name\":\"%s%s\"}}", track->device,
                track->kind == TRACK_WORKER ? " worker" : "");
    }
    fprintf(stream,
            ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_sort_index\","
            "\"args\":{\"sort_index\":%d}}",
            number, (int)track->kind);
}

/* Announces a track when it is first met. */
static int track_number(FILE *stream, Tracks *tracks, const Track *track) {
    for (int item = 0; item < tracks->count; item++) {
        const Track *known = &tracks->list[item];
        if (known->kind == track->kind && known->device == track->device &&
            known->caller == track->caller) {
            return item + 1;
        }
    }
    if (tracks->count < MOST_TRACKS) {
        tracks->list[tracks->count++] = *track;
        write_track(stream, track, tracks->count);
    }
    return tracks->count;
}

static void write_microseconds(FILE *stream, const char *name, uint64_t nanoseconds) {
    fprintf(stream, "\"%s\":%" PRIu64 ".%03" PRIu64 ",", name, nanoseconds / 1000,
            nanoseconds % 1000);
}

static void write_event(FILE *stream, const Event *event, int track, uint64_t start) {
    const Site *site = &event->origin.site;
    fprintf(stream, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"name\":\"%s%s\",\"cat\":\"%s\",",
            track, site->function, origin_suffix(&event->origin),
            event->kernel != NULL ? "kernel" : "call");
    write_microseconds(stream, "ts", event->start - start);
    write_microseconds(stream, "dur", event->duration);
    fputs("\"args\":{\"line\":", stream);
    write_string(stream, site->where != NULL ? site->where : "");
    if (event->kernel != NULL) {
        fputs(",\"kernel\":", stream);
        write_string(stream, event->kernel);
        fprintf(stream, ",\"bytes\":%zu", event->bytes);
    }
    fputs("}}", stream);
}

void trace_write(FILE *stream, const Profile *profile) {
    Tracks tracks = {.count = 0};
    fputs("{\"traceEvents\":[\n"
          "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"libndarray\"}}",
          stream);
    for (size_t item = 0; item < profile->event_count; item++) {
        const Event *event = &profile->events[item];
        write_event(stream, event, track_number(stream, &tracks, &event->track), profile->start);
    }
    fprintf(stream, "\n],\"otherData\":{\"events_left_out\":%" PRId64 "}}\n",
            profile->events_left_out);
}
