/* Small inputs that ask for much memory or work. Each runs under a cap on both. */
#include "bomb_name.h"
#include "exercise.h"
#include "suite.h"

#include <sys/resource.h>

#define MIB (UINT64_C(1) << 20)

#ifndef __has_feature
#define __has_feature(feature)                                                                     \
    0 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

/* A sanitizer reserves terabytes of addresses, so there the cap on memory cannot apply. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||                               \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define CAN_CAP_ADDRESSES false
#else
#define CAN_CAP_ADDRESSES true
#endif

/* The processor time is there to end a hang, not to measure. */
static void set_caps(void)
{
    ck_assert_int_eq(setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60}), 0);
    if (CAN_CAP_ADDRESSES)
        ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){512 * MIB, 512 * MIB}), 0);
}

static struct blob times(struct blob piece, size_t count)
{
    struct blob all = blob_of(NULL, piece.size * count);
    for (size_t i = 0; i < count; i++)
        memcpy(all.data + i * piece.size, piece.data, piece.size);
    return all;
}

START_TEST(claims_are_refused_before_anything_is_allocated)
{
    struct blob bytes = fatbins("sm_90:zstd");
    assert_refused(patched(bytes, FIRST_EXPANDED_SIZE, 1024 * MIB + 1, 8), NULL,
                   FATINSPECT_OVER_LIMIT, "max-image-size");
    struct blob largest = patched(bytes, FIRST_EXPANDED_SIZE, 1024 * MIB, 8);
    assert_refused(times(largest, 257), NULL, FATINSPECT_OVER_LIMIT, "max-total-size");

    /* Within the limits, the codec's own bounds expose the claim. */
    largest = joined(largest, patched(fatbins("sm_90:lz4"), FIRST_EXPANDED_SIZE, 1024 * MIB, 8));
    struct outcome outcome = exercise_memory(largest.data, largest.size, NULL);
    ck_assert(met(outcome, FATINSPECT_DAMAGED) && !met(outcome, FATINSPECT_NO_MEMORY));
}
END_TEST

static void assert_scan_over_limit(struct blob bytes, const fatinspect_options *options,
                                   const char *limit)
{
    const fatinspect_scan *scan = scanned(bytes, options);
    const fatinspect_file *last = fatinspect_scan_file(scan, fatinspect_scan_file_count(scan) - 1);
    assert_error(fatinspect_file_error(last), FATINSPECT_OVER_LIMIT, limit);
}

START_TEST(packages_stop_at_their_limits)
{
    struct blob terabyte = gzipped(times(gzipped(times(gzipped(blob_of(NULL, MIB)), 1024)), 1024));
    assert_scan_over_limit(terabyte, OPTIONS(.max_total_size = 64 * MIB), "max-total-size");

    struct blob deep = fatbins("sm_80");
    for (int i = 0; i < 50; i++)
        deep = gzipped(deep);
    assert_scan_over_limit(deep, NULL, "max-depth");
}
END_TEST

/* The members of an archive can all share one long name, and each keeps its path. */
START_TEST(long_paths_count_as_many_members)
{
    struct blob archive = MEMBERS(archive_of, {kept_text("%060000d", 0), text_blob("\177ELF")});
    struct blob member = blob_of(archive.data + archive.size - 64, 64);
    assert_scan_over_limit(joined(archive, times(member, 20000)), OPTIONS(.max_entries = 50000),
                           "max-entries");
}
END_TEST

static struct blob compressed_cubin(const char *parameters, int kernels)
{
    struct blob names = {0};
    for (int i = 0; i < kernels; i++)
        add_text(&names, kept_text("_Z5k%04d%s,", i, parameters));
    add_string(&names, "");
    struct blob cubin = cubin_of(80, (const char *)names.data, 0, false);
    return fatbin_of(&(struct entry){KIND_CUBIN, 80, 1, 7, WITH_ZSTD, cubin}, 1);
}

#define SMALL_IMAGES OPTIONS(.max_image_size = 8 * MIB)

START_TEST(the_kernels_of_one_fatbin_are_limited)
{
    struct blob one = compressed_cubin("v", 5000);
    struct blob entries = times(blob_of(one.data + 16, one.size - 16), 500);
    const fatinspect_file *file = opened_with(
        joined(patched(blob_of(one.data, 16), 8, entries.size, 8), entries), SMALL_IMAGES);
    fatinspect_error *error = NULL;
    ck_assert(!fatinspect_file_verify(file, &error));
    take_error(&error, FATINSPECT_OVER_LIMIT, "sample: the memory for its kernels");
    fatinspect_fatbin_kernels(fatinspect_file_fatbin(file, 0), NULL, 0, 0, &error);
    take_error(&error, FATINSPECT_OVER_LIMIT, "max-image-size");
}
END_TEST

START_TEST(the_names_of_gaps_are_limited)
{
    struct blob one = compressed_cubin(kept_text("%060000d", 0), 50);
    fatinspect_answer *answer =
        answer_for(opened_with(times(one, 500), SMALL_IMAGES), gpu("H100", NULL), 0);
    fatinspect_error *error = NULL;
    ck_assert(!fatinspect_answer_name_gaps(answer, &error));
    take_error(&error, FATINSPECT_OVER_LIMIT, "the memory for its kernels");
}
END_TEST

/* Each of these names stays below the limit for one. */
START_TEST(demangled_names_are_limited_together)
{
    const fatinspect_file *file = opened_with(
        compressed_cubin(kept_text("1P1a%s", doubling_types(0, 1, 2, 14)), 5000), SMALL_IMAGES);
    fatinspect_error *error = NULL;
    fatinspect_fatbin_kernels(fatinspect_file_fatbin(file, 0), NULL, 0, FATINSPECT_DEMANGLE,
                              &error);
    take_error(&error, FATINSPECT_OVER_LIMIT, "the memory for its kernels");
    fatinspect_sizes_new(&file, 1, FATINSPECT_SIZE_KERNELS, &error);
    take_error(&error, FATINSPECT_OVER_LIMIT, "the memory for its kernels");
}
END_TEST

/* Each is the start of code that reaches a megabyte on, over the starts that follow it. */
static struct blob false_start(int kind)
{
    if (kind == 0)
        return text_blob(".version 1");
    if (kind == 1) {
        struct blob start = patched(blob_of(fatbins("sm_80").data, 80), 8, MIB, 8);
        return patched(patched(start, FIRST_HEADER_SIZE, MIB, 4), FIRST_PADDED_SIZE, 0, 8);
    }
    struct blob start = blob_of(cubin_of(80, "k", 0, false).data, 64);
    set_integer(start, offsetof(Elf64_Ehdr, e_shoff), 64, 8);
    set_integer(start, offsetof(Elf64_Ehdr, e_shnum), 16000, 2);
    return joined(start, blob_of(NULL, 64));
}

START_TEST(false_starts_in_data_are_limited)
{
    struct blob data = times(false_start(_i), 2 * MIB / false_start(_i).size);
    assert_refused(host_elf((struct host){.data = data}), NULL, FATINSPECT_OVER_LIMIT,
                   "too many false starts");
}
END_TEST

START_TEST(sections_may_share_one_long_name)
{
    struct elf_writer writer = start_elf((Elf64_Ehdr){.e_type = ET_REL, .e_version = EV_CURRENT});
    add_section(&writer, kept_text("%0*d", (int)(16 * MIB), 0), (Elf64_Shdr){.sh_type = SHT_NOTE},
                (struct blob){0});
    add_blob(&writer.table, times(blob_of(writer.table.data + 64, 64), 200000));
    ck_assert_int_eq(fatinspect_file_status(opened(finish_elf(&writer))), FATINSPECT_NO_GPU_CODE);
}
END_TEST

START_TEST(kernels_may_not_share_one_long_name)
{
    struct blob cubin = cubin_of(80, kept_text("%060000d,a,b,c,d,e,f,g,h", 0), 0, false);
    for (size_t i = 1; i < 10; i++)
        set_integer(cubin, section_offset(cubin, ".symtab") + i * sizeof(Elf64_Sym), 1, 4);
    assert_refused(cubin, NULL, FATINSPECT_DAMAGED, "overlap");
}
END_TEST

/* Many images in one fatbin, or many fatbins, all with stubs to confirm. */
START_TEST(work_grows_with_the_entries_and_no_faster)
{
    struct blob one = fatbins("sm_75:k=-a compute_80:k=-a");
    struct blob entries = times(blob_of(one.data + 16, one.size - 16), 2000);
    struct blob bytes =
        _i ? times(one, 2000) : joined(patched(blob_of(one.data, 16), 8, entries.size, 8), entries);
    ck_assert_uint_eq(exercise_memory(bytes.data, bytes.size, NULL).statuses, 1U << FATINSPECT_OK);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_caps, NULL);
    tcase_add_test(tests, claims_are_refused_before_anything_is_allocated);
    tcase_add_test(tests, packages_stop_at_their_limits);
    tcase_add_test(tests, long_paths_count_as_many_members);
    tcase_add_test(tests, the_kernels_of_one_fatbin_are_limited);
    tcase_add_test(tests, the_names_of_gaps_are_limited);
    if (HAVE_DEMANGLER)
        tcase_add_test(tests, demangled_names_are_limited_together);
    tcase_add_loop_test(tests, false_starts_in_data_are_limited, 0, 3);
    tcase_add_test(tests, sections_may_share_one_long_name);
    tcase_add_test(tests, kernels_may_not_share_one_long_name);
    tcase_add_loop_test(tests, work_grows_with_the_entries_and_no_faster, 0, 2);
}
