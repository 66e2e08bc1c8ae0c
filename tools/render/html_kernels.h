/* The data for the page's treemap and kernel search. */
#pragma once

#include "core/text/json.h"

#include <fatinspect.h>

/* Writes the member "files". See readFiles() in page/kernels.js for its form. */
void json_kernel_tree(struct json *json, const fatinspect_scan *scan);
