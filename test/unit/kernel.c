/* What is read of each kernel: resources, parameters, launch shapes and names. */
#include "suite.h"

#include "core/image/name.h"

#define PROPERTY(kernel, name) fatinspect_kernel_property(kernel, FATINSPECT_KERNEL_##name)

/* For cubins, the figures of the kernel `memory` are those of cuobjdump -res-usage. */
static const struct {
    const char *name;
    int64_t registers, shared, local, stack, constant;
} builds[] = {
    {"images/resources_90_abi7.cubin", 10, 1424, 0, 400, 552},
    {"images/resources_90.cubin", 10, 1424, 0, 400, 552},
    {"images/resources_100.cubin", 10, 1424, 0, 400, 920},
    {"images/resources.ptx", -1, 400, 400, -1, -1},
};

static const char *parameters_of(const fatinspect_kernel *kernel)
{
    const char *text = "";
    uint32_t offset;
    uint32_t size;
    for (size_t i = 0; fatinspect_kernel_parameter(kernel, i, &offset, &size); i++)
        text = kept_text("%s%u+%u ", text, offset, size);
    return kept_text("%s= %d", text, (int)PROPERTY(kernel, PARAMETER_SIZE));
}

START_TEST(reads_resources)
{
    const fatinspect_catalog *catalog = catalog_of(opened(fixture(builds[_i].name)), NULL, 0);
    const fatinspect_kernel *kernel = kernel_named(catalog, 0, "memory");
    ck_assert_ptr_eq(fatinspect_catalog_kernel(catalog, 0, 2), kernel);
    ck_assert_ptr_null(fatinspect_catalog_kernel(catalog, 0, 3)); /* no Mercury copy counts */
    ck_assert_int_eq(PROPERTY(kernel, REGISTERS), builds[_i].registers);
    ck_assert_int_eq(PROPERTY(kernel, SHARED), builds[_i].shared);
    ck_assert_int_eq(PROPERTY(kernel, LOCAL), builds[_i].local);
    ck_assert_int_eq(PROPERTY(kernel, STACK), builds[_i].stack);
    ck_assert_int_eq(PROPERTY(kernel, CONSTANT), builds[_i].constant);
    ck_assert_int_eq(fatinspect_kernel_property(kernel, 99), -1);
}
END_TEST

START_TEST(reads_parameters_and_launch_shapes)
{
    const fatinspect_catalog *catalog = catalog_of(opened(fixture(builds[_i].name)), NULL, 0);
    const fatinspect_kernel *bounded = kernel_named(catalog, 0, "memory");
    ck_assert_str_eq(parameters_of(bounded), "0+8 8+1 16+8 = 24");
    ck_assert_str_eq(parameters_of(kernel_named(catalog, 0, "large_parameter")),
                     "0+8 8+5000 = 5008");
    ck_assert_int_eq(PROPERTY(bounded, MAX_THREADS), 128);
    ck_assert_int_eq(PROPERTY(bounded, NEEDS_CLUSTER), 0);
    ck_assert_int_eq(PROPERTY(bounded, CLUSTER_X), -1);

    const fatinspect_kernel *clustered = kernel_named(catalog, 0, "clustered");
    ck_assert_int_eq(PROPERTY(clustered, MAX_THREADS), -1);
    ck_assert_int_eq(PROPERTY(clustered, NEEDS_CLUSTER), 1);
    ck_assert_int_eq(PROPERTY(clustered, CLUSTER_X), 2);
    ck_assert_int_eq(PROPERTY(clustered, CLUSTER_Y), 3);
    ck_assert_int_eq(PROPERTY(clustered, CLUSTER_Z), 1);
}
END_TEST

START_TEST(reads_a_required_block)
{
    struct blob bytes = fixture(_i ? "images/block_90_abi7.cubin" : "src/block.ptx");
    const fatinspect_kernel *kernel =
        kernel_named(catalog_of(opened(bytes), NULL, 0), 0, "fixed_block");
    ck_assert_int_eq(PROPERTY(kernel, BLOCK_X), 32);
    ck_assert_int_eq(PROPERTY(kernel, BLOCK_Y), 4);
    ck_assert_int_eq(PROPERTY(kernel, BLOCK_Z), 2);
}
END_TEST

START_TEST(reads_more_than_65280_sections)
{
    struct blob names = {0};
    for (int i = 0; i < 66000; i++)
        add_text(&names, kept_text("%sk%05d,", i % 2 ? "-" : "", i));
    add_string(&names, "");
    struct blob cubin = cubin_of(90, (const char *)names.data, 124, false);
    const fatinspect_catalog *catalog = catalog_of(opened(cubin), NULL, 0);
    ck_assert_ptr_null(fatinspect_catalog_kernel(catalog, 0, 66000));
    ck_assert_int_eq(PROPERTY(kernel_named(catalog, 0, "k65998"), CODE_SIZE), 32);
    ck_assert_int_eq(PROPERTY(kernel_named(catalog, 0, "k65999"), CODE_SIZE), 16);
}
END_TEST

START_TEST(refuses_a_cubin_that_it_cannot_read)
{
    struct blob cubin = fixture("images/resources_90.cubin");
    size_t size = offsetof(Elf64_Shdr, sh_size);
    assert_refused(patched(cubin, EI_ABIVERSION, 9, 1), NULL, FATINSPECT_UNSUPPORTED, "ABI");
    assert_refused(patched(cubin, EI_CLASS, ELFCLASS32, 1), NULL, FATINSPECT_UNSUPPORTED, "32-bit");
    assert_refused(patched(cubin, section_header(cubin, ".symtab") + size, 25, 8), NULL,
                   FATINSPECT_DAMAGED, "symbol table");
    assert_refused(patched(cubin, section_header(cubin, ".text.memory") + size, 0, 8), NULL,
                   FATINSPECT_DAMAGED, "no code");
    assert_refused(patched(cubin, section_header(cubin, ".nv.info") + size, 6, 8), NULL,
                   FATINSPECT_DAMAGED, ".nv.info is corrupt");
}
END_TEST

/* Mangled, family, demangled. */
static const char *const names[][3] = {
    {"plain", "plain", "plain"},
    {"_Z4axpyifPf", "axpy", "axpy(int, float, float*)"},
    {"_ZN6marlin6MarlinILi4EEEvv", "marlin::Marlin", "void marlin::Marlin<4>()"},
    {"_ZN2at15_GLOBAL__N__a1b4fillEv", "at::fill", "at::(anonymous namespace)::fill()"},
    {"__nv_static_8__0a1b2c3d__ZL4initv", "init", "init()"},
    {"_Z1fIJifEEvDpPT_", "f", "void f<int, float>(int*, float*)"},
    {"_Z1fIJifEEvDpKT_", "f", "void f<int, float>(int const, float const)"},
    {"_Z1fIJiEEv6TensorDpT_", "f", "void f<int>(Tensor, int)"},
    {"_Z1fIiJEEvT_DpT0_", "f", "void f<int>(int)"},
    {"_Z1fIJifEEvDp1AIT_E", "f", "void f<int, float>(A<int>, A<float>)"},
    {"_Z7csrCopyIXsr1aE1bEEvDn", "csrCopy", "void csrCopy<a::b>(decltype(nullptr))"},
    {"_Z99short", "_Z99short", "_Z99short"},
};

START_TEST(demangles_on_request)
{
    const char *name = names[_i][0];
    const fatinspect_file *file = opened(cubin_of(90, name, 0, false));
    const fatinspect_kernel *kernel = kernel_named(catalog_of(file, NULL, 0), 0, name);
    ck_assert_str_eq(fatinspect_kernel_family(kernel), names[_i][1]);
    ck_assert_str_eq(fatinspect_kernel_demangled(kernel), name);
    kernel = kernel_named(catalog_of(file, NULL, FATINSPECT_DEMANGLE), 0, name);
    ck_assert_str_eq(fatinspect_kernel_demangled(kernel), names[_i][HAVE_DEMANGLER ? 2 : 0]);
}
END_TEST

START_TEST(tells_kernels_from_variables_by_name)
{
    static const char *const kernels[] = {"_Z3addPfi",     "_ZN3ops3addEPfi",
                                          "_Z3addIfEvPT_", "_ZN3ops3addILi4EEEvPf",
                                          "_ZSt3addPf",    "_ZNSt6detail3addEPf"};
    static const char *const others[] = {
        "add",         "_ZN3ops5tableE",  "_Z5tableIfE", "_Z4nameB5cxx11",
        "_Z3add.part", "_ZTVN3ops4BaseE", "_ZSt4cout"};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        ck_assert_msg(fatinspect_name_may_be_kernel(kernels[i]), "%s", kernels[i]);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        ck_assert_msg(!fatinspect_name_may_be_kernel(others[i]), "%s", others[i]);
}
END_TEST

START_TEST(matches_patterns)
{
    const fatinspect_file *file = opened(cubin_of(90, names[2][0], 0, false));
    const fatinspect_kernel *kernel = kernel_named(catalog_of(file, NULL, 0), 0, names[2][0]);
    ck_assert(fatinspect_kernel_matches(kernel, "MARLIN::marlin"));
    ck_assert(fatinspect_kernel_matches(kernel, "m?rlin*Li[0-4]"));
    ck_assert(!fatinspect_kernel_matches(kernel, "m?rlin*Li[5-9]"));
    ck_assert(!fatinspect_kernel_matches(kernel, "nccl"));
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, reads_resources, builds);
    ADD_ROWS(tests, reads_parameters_and_launch_shapes, builds);
    tcase_add_loop_test(tests, reads_a_required_block, 0, 2);
    tcase_add_test(tests, reads_more_than_65280_sections);
    tcase_add_test(tests, refuses_a_cubin_that_it_cannot_read);
    ADD_ROWS(tests, demangles_on_request, names);
    tcase_add_test(tests, tells_kernels_from_variables_by_name);
    tcase_add_test(tests, matches_patterns);
}
