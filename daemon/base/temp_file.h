/* Files in $TMPDIR that have no name, so that they vanish when they are closed. */
#ifndef BASE_TEMP_FILE_H
#define BASE_TEMP_FILE_H

#include "base/error.h"

#include <stdbool.h>

/* Opens a file for reading and writing, unless `*file` is open already. */
MUST_CHECK bool temp_file_open(FILE **file, struct error *error);

/* Describes errno, after a failed call on such a file. Returns false. */
bool temp_file_fail(struct error *error);

#endif
