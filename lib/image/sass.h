/* Just enough of the machine code to tell a kernel that does nothing. */
#pragma once

#include "image/code.h"

enum body fatinspect_sass_body(struct bytes text, unsigned arch);
