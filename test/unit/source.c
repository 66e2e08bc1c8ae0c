/* The caller's read function, and what the index keeps of a file. */
#include "core/index/file.h"
#include "exercise.h"
#include "samples.h"
#include "suite.h"

#include <elf.h>
#include <errno.h>

struct reader {
    struct blob bytes;
    size_t calls, bytes_read;
    size_t failing_call; /* counted from 1 */
};

static int read_counted(uint64_t offset, void *buffer, size_t size, void *data)
{
    struct reader *reader = data;
    if (++reader->calls == reader->failing_call)
        return ETIMEDOUT;
    REQUIRE(offset + size <= reader->bytes.size);
    memcpy(buffer, reader->bytes.data + offset, size);
    reader->bytes_read += size;
    return 0;
}

static fatinspect_file *open_reader(struct reader *reader, fatinspect_error **error)
{
    return fatinspect_file_open_callback(read_counted, reader, reader->bytes.size, "remote", NULL,
                                         error);
}

/* Two small fatbins with a megabyte of host code between them and the file's headers. */
static struct blob large_library(void)
{
    return host_elf(
        (struct host){fatbins("sm_80:zstd compute_80 | sm_90"), .code = blob_of(NULL, 1 << 20)});
}

START_TEST(a_callback_reads_as_memory_does_even_if_cut_short)
{
    struct blob bytes = sample_at(_i).bytes;
    for (size_t cut = 0; cut < bytes.size; cut += 1 + bytes.size / 50)
        ck_assert_uint_eq(exercise_source(bytes.data, bytes.size - cut, true, NULL).digest,
                          exercise_source(bytes.data, bytes.size - cut, false, NULL).digest);
}
END_TEST

START_TEST(a_callback_is_asked_for_little)
{
    struct reader reader = {large_library()};
    const fatinspect_file *file = kept_file(open_reader(&reader, NULL));
    ck_assert_str_eq(contents_of(file), "sm_80 compute_80 | sm_90");
    ck_assert_uint_le(reader.calls, 12);
    ck_assert_uint_le(reader.bytes_read, reader.bytes.size / 20);
    ck_assert(fatinspect_file_verify(file, NULL));
}
END_TEST

START_TEST(a_callback_can_give_extended_section_numbers)
{
    struct reader reader = {
        host_elf((struct host){fatbins("sm_80"), .is_object = true, .filler_sections = 66000})};
    ck_assert_str_eq(contents_of(kept_file(open_reader(&reader, NULL))), "sm_80");
}
END_TEST

START_TEST(any_failure_of_a_callback_is_reported_with_its_cause)
{
    struct reader reader = {large_library()};
    ck_assert(fatinspect_file_verify(kept_file(open_reader(&reader, NULL)), NULL));
    for (size_t call = reader.calls; call > 0; call--) {
        struct reader failing = {reader.bytes, .failing_call = call};
        fatinspect_error *error = NULL;
        fatinspect_file *file = open_reader(&failing, &error);
        ck_assert(!fatinspect_file_verify(file, &error));
        ASSERT_CONTAINS(fatinspect_error_message(error), "remote: ");
        take_error(&error, FATINSPECT_UNREADABLE, "cannot read: Connection timed out");
        fatinspect_file_close(file);
    }
}
END_TEST

START_TEST(a_callback_and_a_possible_size_are_required)
{
    fatinspect_error *error = NULL;
    ck_assert_ptr_null(fatinspect_file_open_callback(NULL, NULL, 1, NULL, NULL, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "NULL");
    ck_assert(!fatinspect_scan_add_callback(new_scan(NULL), read_counted, NULL, UINT64_MAX, NULL,
                                            &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "size");
}
END_TEST

START_TEST(a_file_knows_its_packages_whatever_they_are_named)
{
    struct blob object = host_elf((struct host){fatbins("sm_80"), .is_object = true});
    struct blob wheel = MEMBERS(zip_of, {"x!y/lib.a", MEMBERS(archive_of, {"a!.o", object})},
                                {"b.fatbin", fatbins("sm_90")});
    const fatinspect_scan *scan = scanned(wheel, NULL);
    const fatinspect_file *inner = fatinspect_scan_file(scan, 0);
    const fatinspect_package *archive = fatinspect_file_parent(inner);
    const fatinspect_package *outer = fatinspect_package_parent(archive);
    ck_assert_str_eq(fatinspect_file_member(inner), "a!.o");
    ck_assert_str_eq(fatinspect_package_member(archive), "x!y/lib.a");
    ck_assert_str_eq(fatinspect_package_path(archive), "sample!x!y/lib.a");
    ck_assert_str_eq(fatinspect_package_path(outer), "sample");
    ck_assert(!fatinspect_package_parent(outer) && !fatinspect_package_member(outer));
    ck_assert_ptr_eq(fatinspect_file_parent(fatinspect_scan_file(scan, 1)), outer);

    const fatinspect_file *alone = fatinspect_scan_file(scanned(gzipped(object), NULL), 0);
    ck_assert(!fatinspect_file_parent(alone) && !fatinspect_file_member(alone));
}
END_TEST

START_TEST(the_index_keeps_each_record_with_its_relocation)
{
    struct blob elf =
        host_elf((struct host){fatbins("sm_80 | sm_90"), .pointers = POINTERS_BY_ADDEND});
    ck_assert_uint_eq(opened(elf)->layout.records.count, 2);
    ck_assert(!opened(elf)->layout.records_resolved);

    const fatinspect_file *file = opened_with(elf, OPTIONS(.flags = FATINSPECT_CHECK_RECORDS));
    ck_assert(file->layout.records_resolved);
    for (size_t i = 0; i < 2; i++) {
        const struct record *record = &file->layout.records.items[i];
        ck_assert_uint_eq(record->offset, section_offset(elf, ".nvFatBinSegment") + 24 * i);
        ck_assert_uint_eq(fatinspect_layout_offset(&file->layout, record->target),
                          file->fatbins.items[i].offset);
        ck_assert_uint_eq(
            integer_at(elf, record->relocation_offset + offsetof(Elf64_Rela, r_addend), 8),
            record->target);
    }
}
END_TEST

START_TEST(the_extents_of_the_entries_fill_their_fatbin)
{
    enum {
        HEADER_SIZE = 16
    };
    const fatinspect_file *file =
        opened(host_elf((struct host){fatbins("sm_80:zstd compute_80:lz4 sm_90 | sm_75")}));
    FOR_EACH (fatbin, file->fatbins) {
        uint64_t end = fatbin->offset + HEADER_SIZE;
        for (size_t i = 0; i < fatbin->image_count; i++) {
            ck_assert_uint_eq(fatbin->images[i].entry.offset, end);
            end += fatbin->images[i].entry.size;
        }
        ck_assert_uint_eq(end, fatbin->offset + fatbin->size);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_callback_reads_as_memory_does_even_if_cut_short, 0, sample_count);
    tcase_add_test(tests, a_callback_is_asked_for_little);
    tcase_add_test(tests, a_callback_can_give_extended_section_numbers);
    tcase_add_test(tests, any_failure_of_a_callback_is_reported_with_its_cause);
    tcase_add_test(tests, a_callback_and_a_possible_size_are_required);
    tcase_add_test(tests, a_file_knows_its_packages_whatever_they_are_named);
    tcase_add_test(tests, the_index_keeps_each_record_with_its_relocation);
    tcase_add_test(tests, the_extents_of_the_entries_fill_their_fatbin);
}
