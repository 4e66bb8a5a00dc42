/* Reading NumPy's .npz: a zip archive of .npy files. */
#include "io/formats/npy.h"

#include "base/memory.h"
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char suffix[] = ".npy";

bool npz_recognise(const Input *input) {
    return STARTS_WITH(input, "PK\3\4") || STARTS_WITH(input, "PK\5\6");
}

static bool has_suffix(const char *name) {
    const char *extension = strrchr(name, '.');
    return extension != NULL && strcmp(extension, suffix) == 0;
}

static bool refuse_archive(zip_error_t *error) {
    return input_refuse_zip(error, "the zip archive");
}

static zip_t *open_archive(const Input *input) {
    if (!input_can_seek(input)) {
        return REFUSE(ND_ERROR_FORMAT, "a zip archive cannot be read through gzip or from a pipe");
    }
    int descriptor = fcntl(fileno(input->file), F_DUPFD_CLOEXEC, 0);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "rb") : NULL;
    if (stream == NULL) {
        fault_from_errno(NULL);
        close(descriptor);
        return NULL;
    }
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_filep_create(stream, 0, -1, &error);
    zip_t *archive = source != NULL ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (archive == NULL) {
        refuse_archive(&error);
        zip_source_free(source);
    }
    if (source == NULL) {
        fclose(stream);
    }
    zip_error_fini(&error);
    return archive;
}

static bool check_kind(zip_t *archive) {
    static const char *const kinds[][2] = {
        {"[Content_Types].xml", "an Excel or other Office document; export it as CSV"},
        {"content.xml", "an OpenDocument file; export it as CSV"},
        {"model.weights.h5", "a Keras model; save its arrays with numpy.savez"},
    };
    for (size_t item = 0; item < COUNT_OF(kinds); item++) {
        if (zip_name_locate(archive, kinds[item][0], 0) >= 0) {
            return FAIL(ND_ERROR_FORMAT, "it is %s", kinds[item][1]);
        }
    }
    return zip_name_locate(archive, "data.pkl", ZIP_FL_NODIR) < 0 || refuse_pytorch();
}

/* Members may overlap in a forged archive, so all draw on one allowance: the file's size. */
static bool check_member(const zip_stat_t *facts, uint64_t *bytes_left) {
    bool is_stored = facts->comp_method == ZIP_CM_STORE;
    if (facts->encryption_method != ZIP_EM_NONE ||
        (!is_stored && facts->comp_method != ZIP_CM_DEFLATE)) {
        return FAIL(ND_ERROR_FORMAT, "it is encrypted, or compressed in a way that NumPy is not");
    }
    if (facts->comp_size > *bytes_left ||
        facts->size / (is_stored ? 1 : MOST_EXPANSION) > facts->comp_size) {
        return FAIL(ND_ERROR_FORMAT, "it claims %llu bytes, which the file is too small to hold",
                    (unsigned long long)facts->size);
    }
    *bytes_left -= facts->comp_size;
    return true;
}

static Array *read_member(zip_t *archive, const zip_stat_t *facts, const Load *load) {
    zip_file_t *member = zip_fopen_index(archive, facts->index, 0);
    if (member == NULL) {
        refuse_archive(zip_get_error(archive));
        return NULL;
    }
    Input input;
    bool is_array =
        input_open_member(&input, member, facts->size) &&
        ((npy_recognise(&input) && has_suffix(facts->name)) ||
         FAIL(ND_ERROR_FORMAT, "it is not an .npy file, so this zip archive is no .npz"));
    Array *array = is_array ? npy_read_array(&input, load) : NULL;
    input_close(&input);
    return array;
}

/* The caller frees it. */
static char *array_name_of(const char *member_name) {
    char *name = copy_string(member_name);
    if (name != NULL && has_suffix(name)) {
        name[strlen(name) - strlen(suffix)] = '\0';
    }
    return name;
}

static bool add_member(zip_t *archive, zip_uint64_t index, Load *load, uint64_t *bytes_left) {
    zip_stat_t facts;
    if (zip_stat_index(archive, index, 0, &facts) != 0) {
        return refuse_archive(zip_get_error(archive));
    }
    char *name = array_name_of(facts.name);
    bool is_wanted = name != NULL && wanted_has(&load->wanted, name);
    OWNED Array *array =
        is_wanted && check_member(&facts, bytes_left) ? read_member(archive, &facts, load) : NULL;
    bool added = name != NULL && (array != NULL || !is_wanted) && load_add(load, name, array);
    if (!added) {
        fault_prefix("member '%s': ", facts.name);
    }
    free(name);
    return added;
}

bool npz_read(Input *input, Load *load) {
    zip_t *archive = open_archive(input);
    if (archive == NULL) {
        return false;
    }
    bool whole = check_kind(archive);
    uint64_t bytes_left = input->most_bytes;
    for (zip_int64_t index = 0; whole && index < zip_get_num_entries(archive, 0); index++) {
        whole = add_member(archive, (zip_uint64_t)index, load, &bytes_left);
    }
    zip_discard(archive);
    return whole;
}
