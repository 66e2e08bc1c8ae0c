/* Threads and memory stay within what the process may use. */
#include "suite.h"

#include "core/base/pool.h"
#include "core/base/quota.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *groups;
    const char *files[3][2];
    unsigned threads;
} systems[] = {
    {"0::/\n", {{"cpu.max", "max 100000\n"}, {"memory.max", "max\n"}}, UINT_MAX},
    {"0::/\n", {{"cpu.max", "250000 100000\n"}}, 3},
    {"0::/a/b\n", {{"a/b/cpu.max", "800000 100000\n"}, {"a/cpu.max", "200000 100000\n"}}, 2},
    {"0::/seen/from/the/host\n", {{"memory.max", "1073741824\n"}}, 5},
    {"0::/\n", {{"memory.max", "1000\n"}}, 1},
    {"3:pids:/\n2:cpu:/docker/1\n",
     {{"cpu/cpu.cfs_quota_us", "50000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
     1},
    {"2:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "1\n"}}, UINT_MAX},
    {"nonsense", {{"cpu.max", "1 1\n"}}, UINT_MAX},
};

START_TEST(follows_control_groups)
{
    const char *root = temporary_folder();
    static const char *const folders[] = {"a", "a/b", "cpu"};
    for (size_t i = 0; i < LENGTH(folders); i++)
        ck_assert_int_eq(mkdir(kept_text("%s/%s", root, folders[i]), 0700), 0);
    for (size_t i = 0; systems[_i].files[i][0]; i++)
        write_file(root, systems[_i].files[i][0], text_blob(systems[_i].files[i][1]));
    const char *groups = write_file(root, "cgroup", text_blob(systems[_i].groups));
    ck_assert_uint_eq(fatinspect_threads_for_cgroups(groups, root), systems[_i].threads);
}
END_TEST

struct load {
    _Atomic unsigned running, most_running, done;
};

static void *work(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch, (void)index, (void)error;
    struct load *load = context;
    unsigned now = ++load->running;
    for (unsigned most = load->most_running;
         most < now && !atomic_compare_exchange_weak(&load->most_running, &most, now);)
        continue;
    usleep(1000);
    load->running--;
    load->done++;
    return load;
}

static uint64_t weigh(void *context, size_t index)
{
    (void)context;
    return index == 7 ? UINT64_MAX : 100 << 20;
}

static void release(void *scratch)
{
    (void)scratch;
}

START_TEST(heavy_tasks_wait_for_each_other)
{
    struct load load = {0};
    struct progress progress = PROGRESS(OPTIONS(.jobs = 32), "test", 0);
    struct pool_job job = {64,
                           &load,
                           work,
                           .release_scratch = release,
                           .backlog = 4,
                           .weigh = weigh,
                           .results_are_heavy = _i,
                           .progress = &progress};
    ck_assert(fatinspect_pool_run(&job, NULL));
    ck_assert_uint_eq(load.done, 64);
    ck_assert_uint_le(load.most_running, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, follows_control_groups, systems);
    tcase_add_loop_test(tests, heavy_tasks_wait_for_each_other, 0, 2);
}
