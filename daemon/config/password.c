#include "config/password.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { PASSWORD_MAX = 4096 };

/* Leaves out what editors add: a byte order mark, and line ends. */
static bool read_file(struct source *source, struct login *login, struct error *error)
{
    char *bytes = arena_new(&source->arena, PASSWORD_MAX + 2);
    FILE *file = fopen(login->password_file, "rb");
    size_t length = file ? fread(bytes, 1, PASSWORD_MAX + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return FAIL(error, ERROR_INPUT, "%s", strerror(cause));
    if (length > PASSWORD_MAX)
        return FAIL(error, ERROR_INPUT, "it is longer than %d bytes", PASSWORD_MAX);
    if (strlen(bytes) < length)
        return FAIL(error, ERROR_INPUT, "it has NUL bytes, as UTF-16 does: save it as UTF-8");
    char *line = bytes + (strncmp(bytes, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    char *end = line + strcspn(line, "\r\n");
    if (end == line || end[strspn(end, "\r\n")])
        return FAIL(error, ERROR_INPUT, "it must have one line, with the password alone");
    *end = '\0';
    login->password = line;
    return true;
}

bool password_fetch(struct source *source, const config_setting_t *group, struct login *login,
                    struct error *error)
{
    if (!!login->password + !!login->password_file + !!login->password_env > 1)
        return SOURCE_FAIL(source, group, error,
                           "keep only one of password, password_file and password_env");
    if (login->password_file)
        return read_file(source, login, error) ||
               FAIL_WITHIN(error, "%s: password_file %s", source_place(source, group),
                           login->password_file);
    if (!login->password_env)
        return true;
    login->password = getenv(login->password_env);
    /* The variable is not named, in case someone has put the password itself there. */
    return login->password ||
           SOURCE_FAIL(source, config_setting_get_member(group, "password_env"), error,
                       "the environment has no variable of the name that password_env gives");
}
