/* SquashFS. Its files are read where they lie, a block at a time. */
#pragma once

struct squashfs;

void fatinspect_squashfs_free(struct squashfs *squashfs);
