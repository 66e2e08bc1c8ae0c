/* Host ELF files. */
#include "suite.h"

#include "core/index/file.h"

#define CHECKING OPTIONS(.flags = FATINSPECT_CHECK_RECORDS)
#define FIELD(elf, section, field) (section_header(elf, section) + offsetof(Elf64_Shdr, field))

static struct host library(void)
{
    return (struct host){fatbins("sm_80 | sm_90"), fatbins("sm_80:rdc | compute_80")};
}

static const char library_contents[] = "sm_80 | sm_90 | relocatable sm_80 | relocatable compute_80";

static const struct {
    uint16_t number;
    const char *name;
} machines[] = {
    {EM_X86_64, "x86-64"}, {EM_AARCH64, "aarch64"}, {EM_PPC64, "ppc64le"}, {EM_RISCV, "other"}};

START_TEST(reads_each_machine)
{
    struct host host = library();
    host.machine = machines[_i].number;
    struct blob elf = host_elf(host);
    const fatinspect_file *file = opened_with(elf, CHECKING);
    ck_assert_str_eq(fatinspect_file_machine(file), machines[_i].name);
    ck_assert_int_eq(fatinspect_file_format(file), FATINSPECT_FORMAT_ELF);
    ck_assert_str_eq(contents_of(file), library_contents);
    ck_assert_str_eq(fatinspect_fatbin_section(fatinspect_file_fatbin(file, 2)), "__nv_relfatbin");
    ck_assert_uint_eq(fatinspect_fatbin_offset(fatinspect_file_fatbin(file, 0)),
                      section_offset(elf, ".nv_fatbin"));
}
END_TEST

START_TEST(reads_the_linkage)
{
    const struct linkage *linkage = &opened(host_elf(library()))->layout.linkage;
    ck_assert_str_eq(linkage->soname, "libsample.so");
    ck_assert_str_eq(linkage->runpath, "$ORIGIN");
    ck_assert_uint_eq(linkage->needed.count, 1);
    ck_assert_str_eq(linkage->needed.items[0], "libcudart.so.13");
}
END_TEST

START_TEST(a_file_without_gpu_code_is_sound)
{
    struct blob elf = host_elf((struct host){.data = text_blob("just data")});
    ck_assert_int_eq(fatinspect_file_status(opened(elf)), FATINSPECT_NO_GPU_CODE);
    ck_assert_int_eq(fatinspect_file_status(opened(without_section_table(elf))),
                     FATINSPECT_NO_GPU_CODE);
}
END_TEST

START_TEST(reads_extended_section_numbers)
{
    struct blob elf =
        host_elf((struct host){fatbins("sm_80"), .is_object = true, .filler_sections = 66000});
    ck_assert_uint_eq(integer_at(elf, offsetof(Elf64_Ehdr, e_shnum), 2), 0);
    ck_assert_int_eq(fatinspect_file_format(opened(elf)), FATINSPECT_FORMAT_ELF_OBJECT);
    ck_assert_str_eq(contents_of(opened(elf)), "sm_80");
}
END_TEST

START_TEST(finds_roles_by_records_without_a_section_table)
{
    struct host host = library();
    host.pointers = (enum pointers)_i;
    host.data = fatbins("sm_70");
    ck_assert_str_eq(contents_of(opened(without_section_table(host_elf(host)))),
                     kept_text("embedded sm_70 | %s", library_contents));
}
END_TEST

START_TEST(a_damaged_fatbin_is_not_lost_without_a_section_table)
{
    struct blob elf = host_elf(library());
    set_integer(elf, section_offset(elf, ".nv_fatbin") + FIRST_HEADER_SIZE, 3, 4);
    assert_refused(without_section_table(elf), NULL, FATINSPECT_DAMAGED, "does not point to");
}
END_TEST

START_TEST(follows_records_through_relocations)
{
    struct host host = library();
    host.pointers = (enum pointers)_i;
    ck_assert_str_eq(contents_of(opened_with(host_elf(host), CHECKING)), library_contents);
}
END_TEST

START_TEST(checks_records_when_asked)
{
    struct blob elf = host_elf(library());
    size_t second = section_offset(elf, ".nvFatBinSegment") + 24;
    struct blob moved = patched(elf, second + 8, integer_at(elf, second + 8, 8) + 8, 8);
    ck_assert_str_eq(contents_of(opened(moved)), library_contents);
    ck_assert_uint_eq(
        (uint64_t)assert_refused(moved, CHECKING, FATINSPECT_DAMAGED, "does not point to"), second);
    assert_refused(patched(elf, second + 8, 0, 8), CHECKING, FATINSPECT_DAMAGED,
                   "does not point to");
    assert_refused(patched(elf, second, 1, 4), CHECKING, FATINSPECT_DAMAGED, "record is corrupt");
}
END_TEST

START_TEST(a_split_debug_file_is_not_one_without_code)
{
    struct host host = library();
    host.is_split_debug = true;
    assert_refused(host_elf(host), NULL, FATINSPECT_UNSUPPORTED, "a split debug file");
}
END_TEST

START_TEST(a_cut_file_is_not_one_without_code)
{
    struct blob elf = host_elf(library());
    assert_refused(blob_of(elf.data, elf.size - 10), NULL, FATINSPECT_DAMAGED, "cut short");
    elf = without_section_table(elf);
    assert_refused(blob_of(elf.data, 400), NULL, FATINSPECT_DAMAGED, "within a segment");
}
END_TEST

START_TEST(refuses_sections_that_make_no_sense)
{
    struct blob elf = host_elf(library());
    assert_refused(patched(elf, FIELD(elf, ".nv_fatbin", sh_size), elf.size, 8), NULL,
                   FATINSPECT_DAMAGED, "within section .nv_fatbin");
    assert_refused(patched(elf, FIELD(elf, ".nv_fatbin", sh_flags), SHF_COMPRESSED, 8), NULL,
                   FATINSPECT_UNSUPPORTED, ".nv_fatbin is compressed");
    assert_refused(patched(elf, FIELD(elf, ".nv_fatbin", sh_name), 9999, 4), NULL,
                   FATINSPECT_DAMAGED, "section table is corrupt");
    assert_refused(patched(elf, FIELD(elf, "__nv_relfatbin", sh_offset),
                           section_offset(elf, ".nv_fatbin") + 8, 8),
                   NULL, FATINSPECT_DAMAGED, "overlaps another");
    memset(elf.data + section_offset(elf, ".nv_fatbin"), 0, library().registered.size);
    assert_refused(elf, NULL, FATINSPECT_DAMAGED, "only zeros");
}
END_TEST

/* libelf would expand the one without limit, and search the other once for each section. */
START_TEST(refuses_a_costly_table_of_names)
{
    struct blob elf = host_elf(library());
    assert_refused(patched(elf, FIELD(elf, ".shstrtab", sh_flags), SHF_COMPRESSED, 8), NULL,
                   FATINSPECT_UNSUPPORTED, "names are compressed");
    size_t end =
        section_offset(elf, ".shstrtab") + integer_at(elf, FIELD(elf, ".shstrtab", sh_size), 8);
    assert_refused(patched(elf, end - 1, 'x', 1), NULL, FATINSPECT_DAMAGED, "names are corrupt");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, reads_each_machine, machines);
    tcase_add_test(tests, reads_the_linkage);
    tcase_add_test(tests, a_file_without_gpu_code_is_sound);
    tcase_add_test(tests, reads_extended_section_numbers);
    tcase_add_loop_test(tests, finds_roles_by_records_without_a_section_table, 0,
                        POINTERS_BY_SYMBOL + 1);
    tcase_add_test(tests, a_damaged_fatbin_is_not_lost_without_a_section_table);
    tcase_add_loop_test(tests, follows_records_through_relocations, 0, POINTERS_UNDEFINED + 1);
    tcase_add_test(tests, checks_records_when_asked);
    tcase_add_test(tests, a_split_debug_file_is_not_one_without_code);
    tcase_add_test(tests, a_cut_file_is_not_one_without_code);
    tcase_add_test(tests, refuses_sections_that_make_no_sense);
    tcase_add_test(tests, refuses_a_costly_table_of_names);
}
