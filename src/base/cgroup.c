/* Both versions of control groups, which may be mounted side by side. Debian 12's libuv knows
 * neither a CPU quota nor the memory limit of version 2. */
#include "base/cgroup.h"

#include "base/shape.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line of /proc/self/mountinfo. */
typedef struct Mount {
    char *group; /* the one that is at the mount point */
    char *point;
    char *type;
    char *options;
} Mount;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* From the first line that starts with the label. "max" and -1 both give 0, which is no limit. */
static void read_numbers(const char *folder, const char *name, const char *label, int64_t *numbers,
                         int count) {
    FILE *file = open_in(folder, name);
    char line[128];
    bool is_found = false;
    while (file != NULL && !is_found && fgets(line, sizeof line, file) != NULL) {
        is_found = strncmp(line, label, strlen(label)) == 0;
    }
    char *rest = line + strlen(label);
    for (int item = 0; item < count; item++) {
        numbers[item] = is_found ? max_int64(strtoll(rest, &rest, 10), 0) : 0;
    }
    if (file != NULL) {
        fclose(file);
    }
}

static void limit_bytes(CgroupLimits *limits, const char *folder, const char *name,
                        const char *label) {
    int64_t bytes = 0;
    read_numbers(folder, name, label, &bytes, 1);
    limits->bytes = bytes > 0 ? min_int64(bytes, limits->bytes) : limits->bytes;
}

static void read_group(CgroupLimits *limits, const char *folder, bool is_unified) {
    int64_t quota_and_period[2];
    if (is_unified) {
        read_numbers(folder, "cpu.max", "", quota_and_period, 2);
        limit_bytes(limits, folder, "memory.max", "");
        limit_bytes(limits, folder, "memory.high", "");
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", "", &quota_and_period[0], 1);
        read_numbers(folder, "cpu.cfs_period_us", "", &quota_and_period[1], 1);
        limit_bytes(limits, folder, "memory.limit_in_bytes", "");
        /* It covers the groups above the mount point too. */
        limit_bytes(limits, folder, "memory.stat", "hierarchical_memory_limit");
    }
    if (quota_and_period[0] > 0 && quota_and_period[1] > 0) {
        int64_t cores = (quota_and_period[0] - 1) / quota_and_period[1] + 1;
        limits->cores = min_int64(cores, limits->cores);
    }
}

/* A container's own group is often all that is mounted, whatever the process calls it. */
static const char *below_mount(const Mount *mount, const char *group) {
    size_t length = strcmp(mount->group, "/") == 0 ? 0 : strlen(mount->group);
    bool is_below = strncmp(group, mount->group, length) == 0 && group[length] == '/' &&
                    strncmp(group + length, "/..", 3) != 0;
    return is_below ? group + length : "";
}

static void read_groups_around(CgroupLimits *limits, const char *root, const Mount *mount,
                               const char *group) {
    char folder[PATH_MAX];
    int length =
        snprintf(folder, sizeof folder, "%s%s%s", root, mount->point, below_mount(mount, group));
    if (length >= (int)sizeof folder) {
        return;
    }
    char *below = folder + strlen(root) + strlen(mount->point);
    for (char *end = folder + length; end != NULL; end = strrchr(below, '/')) {
        *end = '\0';
        read_group(limits, folder, strcmp(mount->type, "cgroup2") == 0);
    }
}

static bool list_has(const char *list, const char *word) {
    for (;; list++) {
        size_t length = strcspn(list, ",");
        if (length == strlen(word) && strncmp(list, word, length) == 0) {
            return true;
        }
        list += length;
        if (*list == '\0') {
            return false;
        }
    }
}

static bool mount_serves(const Mount *mount, const char *controllers) {
    if (strcmp(mount->type, "cgroup") != 0) {
        return strcmp(mount->type, "cgroup2") == 0 && *controllers == '\0';
    }
    return (list_has(controllers, "cpu") && list_has(mount->options, "cpu")) ||
           (list_has(controllers, "memory") && list_has(mount->options, "memory"));
}

/* Each line of /proc/self/cgroup is "number:controllers:group". */
static void read_mount(CgroupLimits *limits, const char *root, const Mount *mount) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (file == NULL) {
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (group != NULL && mount_serves(mount, controllers)) {
            read_groups_around(limits, root, mount, group);
        }
    }
    free(line);
    fclose(file);
}

/* A space or a backslash in a path is written as a backslash and three octal digits. */
static void unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from != '\0'; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

static char *field_after(char **rest, int skipped) {
    for (int item = 0; item < skipped; item++) {
        strsep(rest, " ");
    }
    return strsep(rest, " \n");
}

/* "id parent device group point options [more] - type source options". False for other types. */
static bool parse_mount(char *line, Mount *mount) {
    char *tail = strstr(line, " - cgroup");
    mount->group = field_after(&line, 3);
    mount->point = field_after(&line, 0);
    mount->type = field_after(&tail, 2);
    mount->options = field_after(&tail, 1);
    if (mount->point == NULL || mount->options == NULL) {
        return false;
    }
    unescape(mount->group);
    unescape(mount->point);
    return true;
}

CgroupLimits cgroup_limits(const char *root) {
    CgroupLimits limits = {INT64_MAX, INT64_MAX};
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (file == NULL) {
        return limits;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        Mount mount;
        if (parse_mount(line, &mount)) {
            read_mount(&limits, root, &mount);
        }
    }
    free(line);
    fclose(file);
    return limits;
}
