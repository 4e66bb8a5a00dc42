/* A container's limits, in folders that stand for /proc and /sys. */
#include "support.h"

#include "base/cgroup.h"
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

static const char *const unified =
    "21 1 0:20 / / rw - overlay overlay rw,lowerdir=/a:/b\n"
    "30 21 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch_path("root"), name);
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

#define CHECK_LIMITS(expected_cores, expected_bytes)                                               \
    ck_assert_int_eq(cgroup_limits(scratch_path("root")).cores, expected_cores);                   \
    ck_assert_int_eq(cgroup_limits(scratch_path("root")).bytes, expected_bytes)

TEST(a_container_of_version_2_has_its_limits_at_the_mount_point, ON_HOST) {
    CHECK_LIMITS(INT64_MAX, INT64_MAX);
    put("proc/self/mountinfo", unified);
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/memory.max", "max\n");
    CHECK_LIMITS(INT64_MAX, INT64_MAX);
    put("sys/fs/cgroup/cpu.max", "200000 100000\n");
    put("sys/fs/cgroup/memory.max", "8589934592\n");
    CHECK_LIMITS(2, 8589934592);
    put("sys/fs/cgroup/cpu.max", "10000 100000\n");
    put("sys/fs/cgroup/memory.high", "1000000\n");
    CHECK_LIMITS(1, 1000000);
}

TEST(the_tightest_of_nested_groups_counts_and_no_other_group_does, ON_HOST) {
    put("proc/self/mountinfo", unified);
    put("proc/self/cgroup", "0::/jobs/job:7/step\n");
    put("sys/fs/cgroup/jobs/cpu.max", "125000 50000\n");
    put("sys/fs/cgroup/jobs/memory.max", "9000\n");
    put("sys/fs/cgroup/jobs/job:7/memory.max", "7000\n");
    put("sys/fs/cgroup/jobs/job:7/step/cpu.max", "800000 100000\n");
    put("sys/fs/cgroup/jobs/job:7/step/memory.max", "max\n");
    put("sys/fs/cgroup/jobs/job:8/memory.max", "10\n");
    put("sys/fs/memory.max", "10\n");
    CHECK_LIMITS(3, 7000);
}

TEST(version_1_has_a_mount_for_each_controller, ON_HOST) {
    put("proc/self/mountinfo",
        "31 30 0:27 /docker/a /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "32 30 0:28 /docker/a /cg/my\\040memory ro - cgroup cgroup rw,memory\n"
        "33 30 0:29 / /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
        "34 30 0:30 / /cg/unified ro - cgroup2 cgroup2 rw\n");
    put("proc/self/cgroup",
        "4:cpuset:/other\n3:memory:/docker/a\n2:cpu,cpuacct:/docker/a/inner\n0::/\n");
    put("cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    put("cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("cg/cpuset/other/memory.limit_in_bytes", "10\n");
    put("cg/my memory/memory.limit_in_bytes", "9223372036854771712\n");
    CHECK_LIMITS(INT64_MAX, 9223372036854771712);
    put("cg/cpu,cpuacct/cpu.cfs_quota_us", "600000\n");
    put("cg/my memory/memory.limit_in_bytes", "5000\n");
    CHECK_LIMITS(6, 5000);
    put("cg/cpu,cpuacct/inner/cpu.cfs_quota_us", "150000\n");
    put("cg/cpu,cpuacct/inner/cpu.cfs_period_us", "100000\n");
    put("cg/my memory/memory.stat", "cache 12\nhierarchical_memory_limit 4000\n");
    CHECK_LIMITS(2, 4000);
}

TEST(lines_that_make_no_sense_set_no_limit, ON_HOST) {
    put("proc/self/mountinfo",
        "\n - cgroup2\n1 2 - cgroup cgroup\n30 21 0:26 / /cg rw - cgroup2 none rw");
    put("proc/self/cgroup", "\n0\n0:\n0::/../../gone");
    put("cg/cpu.max", "100000 0\n");
    put("cg/memory.max", "");
    put("cg/memory.high", "6000");
    CHECK_LIMITS(INT64_MAX, 6000);
}
