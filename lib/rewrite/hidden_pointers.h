/* The addresses of fatbins that a linked file holds without a relocation, in its code or data. */
#pragma once

#include "rewrite/pointers.h"

/* Ties each fatbin that it finds so. A chance match only keeps one from moving. */
bool fatinspect_find_hidden_pointers(struct pointers *pointers, fatinspect_error **error);
