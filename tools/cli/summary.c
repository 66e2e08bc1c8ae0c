/* `fatinspect PATH...` */
#include "cli/commands.h"
#include "cli/overview.h"

#include <stdlib.h>

/* Accounts for all that the summary does not show. */
static void print_rest(const fatinspect_scan *scan, size_t with_code)
{
    size_t without = 0;
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        without += fatinspect_file_status(file) == FATINSPECT_NO_GPU_CODE;
    size_t unread = fatinspect_scan_file_count(scan) - with_code - without;
    size_t others = fatinspect_scan_other_count(scan);
    if (without == 1 && !with_code && !unread && !others) {
        printf("%s: no GPU code\n", plain(fatinspect_file_path(fatinspect_scan_file(scan, 0))));
        return;
    }
    if (!without && !others && (with_code ? !unread : unread > 0))
        return;
    printf("%s%s: %zu %s without GPU code, %s%s.\n", with_code ? "\n" : "",
           with_code || unread ? "Also" : "No GPU code", without,
           without == 1 ? "binary" : "binaries", count_text(others, "other file").s,
           unread ? label_of(", %zu that could not be read", unread).s : "");
}

static int run(const struct args *args)
{
    struct gpus gpus = gpus_from(args, LOCAL_GPUS_IF_ANY);
    fatinspect_scan *scan = scan_operands(args);
    if (args_has(args, "json")) {
        json_scan(scan, &gpus, depth_from(args) | NAME_GAPS);
    } else {
        size_t count;
        const fatinspect_file **files = files_with_code(scan, &count);
        if (count == 1)
            print_portrait(args, files[0], &gpus);
        else if (count)
            print_file_table(args, files, count, &gpus);
        print_rest(scan, count);
        free(files);
    }
    fatinspect_scan_free(scan);
    gpus_release(&gpus);
    return EXIT_PASSED;
}

const struct command summary_command = {
    .name = "",
    .operands = "PATH...",
    .summary = "Show what GPU code a CUDA binary holds, and which GPUs it runs on",
    .details = "A PATH is a library, program, object, fatbin, cubin or PTX file, a folder, a\n"
               "package (wheel, .conda, tarball, static archive), or - for standard input.\n"
               "Without --gpu or --device, the local GPUs are judged.\n\n"
               "  fatinspect libtorch_cuda.so --gpu \"RTX 3090\" --driver 535\n\n"
               "Exit status: 0 done or passed, 1 the answer is no, 2 wrong usage, 3 bad input,\n"
               "4 no GPU code to check, 5 no GPU or driver.\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = {gpu_options, deep_option, input_options},
    .run = run,
};
