#include "base/temp_file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *temp_folder(void)
{
    const char *named = getenv("TMPDIR");
    return named && named[0] ? named : "/tmp";
}

bool temp_file_fail(struct error *error)
{
    return FAIL(error, ERROR_INPUT, "a temporary file in %s: %s: set TMPDIR to a folder with room",
                temp_folder(), strerror(errno));
}

bool temp_file_open(FILE **file, struct error *error)
{
    if (*file)
        return true;
    struct text path = {0};
    text_format(&path, "%s/likesync-XXXXXX", temp_folder());
    int fd = mkstemp(path.bytes);
    if (fd >= 0 && unlink(path.bytes) == 0)
        *file = memory_checked(fdopen(fd, "w+"));
    bool ok = *file || temp_file_fail(error);
    text_free(&path);
    return ok;
}
