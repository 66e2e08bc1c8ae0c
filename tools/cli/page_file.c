/* Writes the HTML page for the commands that have the option --html. */
#include "cli/commands.h"
#include "common/report_file.h"
#include "render/html.h"

void write_page_file(const struct args *args, const fatinspect_scan *scan, const struct gpus *gpus,
                     const fatinspect_report *report)
{
    struct report_file file;
    if (!report_file_open(&file, args->html))
        return;
    struct matrix matrix = matrix_for_command(args, scan, gpus, report);
    write_html(file.out, args, scan, &matrix, report);
    matrix_release(&matrix);
    report_file_close(&file);
}
