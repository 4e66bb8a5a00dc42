/* Writing a text to the user's stream. */
#include "io/printing/stream.h"

#include "base/call.h"
#include <errno.h>
#include <stdlib.h>
#include <uv.h>

void print_and_free(Text *text, FILE *stream) {
    if (call_status() == ND_OK && text->characters != NULL) {
        call_unlock();
        if (fputs(text->characters, stream != NULL ? stream : stdout) < 0) {
            fault_record(ND_ERROR_FILE, "cannot write to the stream: %s", uv_strerror(-errno));
        }
        call_relock();
    }
    free(text->characters);
}
