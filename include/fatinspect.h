/*
 * libfatinspect reads the GPU code in CUDA binaries. It says whether the code works on a GPU, and
 * if not, why, and what would help.
 *
 *     char why[FATINSPECT_TEXT_SIZE];
 *     fatinspect_error *error = NULL;
 *     fatinspect_answer *answer = fatinspect_ask("libfoo.so", 0, &error);
 *     if (answer)
 *         puts(fatinspect_answer_why(answer, why, sizeof why));
 *     else
 *         puts(fatinspect_error_message(error));
 *     fatinspect_answer_free(answer);
 *     fatinspect_error_free(error);
 *
 * Include only this header. It compiles as C99 and as C++, and includes one header for each topic.
 * The rules below apply to all of them.
 *
 * Terms
 * - A fatbin contains the GPU code of usually one source file, for several targets.
 * - An image is one entry of a fatbin: a cubin (machine code), or PTX, which the driver compiles.
 * - A device is a GPU with its driver.
 * - A verdict says how much of the code loads on a device.
 * - A gap is code that does not load. Its intent says whether the GPU needs that code.
 * - A device link joins the code of source files that were compiled with `nvcc -rdc`.
 *
 * Ownership
 * - You own a result that is not const. Free it with the free or close function of its type.
 * - A const result is borrowed. Do not free it. It lives as long as the handle that it came from.
 * - Free everything that was made from a file before you close the file or free its scan.
 *
 * Failure
 * - A function that can fail has `fatinspect_error **error` as its last parameter.
 * - The function stores an error only if `error` is not NULL and `*error` is NULL. So the first
 *   error is kept. Free it with fatinspect_error_free().
 * - The function also fails if you give it a NULL handle. So you can make several calls, and check
 *   for failure once at the end.
 * - A getter has no `error` parameter. It cannot fail, and it needs a valid handle.
 * - "The code does not run" is an answer, never an error.
 *
 * Threads
 * - Any number of threads may use one handle, through the functions that take it as const.
 * - The library works in parallel only if fatinspect_options.jobs is above 1. It also demangles a
 *   very long name on a separate thread. All its threads end before the call returns.
 * - Your callbacks run on your own thread, except fatinspect_read_fn and fatinspect_run_fn.
 *
 * Strings
 * - Paths, names and messages can contain any byte from the inspected file, except NUL. Escape them
 *   before you show them.
 * - A static string is valid as long as the library is loaded.
 *
 * Numbers
 * - An arch is a compute capability times ten: 86 is 8.6.
 * - A CUDA or PTX version is 1000 * major + 10 * minor, as in cuda.h: 12040 is 12.4.
 * - The version 0 means "not known".
 *
 * Compatibility
 * - Later versions add values to enums, so give each switch a default case.
 * - A struct that you fill in starts with the field `size`. Set the whole struct to zero, and then
 *   set `size` to the sizeof of the struct. Zero always selects the default of a field.
 * - Everything exists since version 1.0, unless its comment or its header says otherwise.
 *
 * The library never prints, exits, forks or installs a signal handler. It never runs an inspected
 * file, and never loads one with dlopen().
 */
#ifndef FATINSPECT_H
#define FATINSPECT_H

#include "fatinspect/answer.h"
#include "fatinspect/ask.h"
#include "fatinspect/base.h"
#include "fatinspect/change.h"
#include "fatinspect/check.h"
#include "fatinspect/config.h"
#include "fatinspect/device.h"
#include "fatinspect/diagnosis.h"
#include "fatinspect/error.h"
#include "fatinspect/fatbin.h"
#include "fatinspect/file.h"
#include "fatinspect/fleet.h"
#include "fatinspect/gap.h"
#include "fatinspect/intent.h"
#include "fatinspect/kernel.h"
#include "fatinspect/layer.h"
#include "fatinspect/options.h"
#include "fatinspect/precompile.h"
#include "fatinspect/report.h"
#include "fatinspect/resources.h"
#include "fatinspect/save.h"
#include "fatinspect/scan.h"
#include "fatinspect/session.h"
#include "fatinspect/sizes.h"
#include "fatinspect/slim.h"
#include "fatinspect/summary.h"
#include "fatinspect/trace.h"
#include "fatinspect/works.h"

#endif
