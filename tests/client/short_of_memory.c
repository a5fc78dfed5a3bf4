/* Fails the library's first allocation, then its second, and so on until a whole session gets
 * through. Takes the socket of a Redis that has users 1 and 2 in its cached rows, and prints how
 * many sessions failed. The linker leads the library's allocations here. */
#include <likesync.h>

#include <stdio.h>

static int until_failure;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void *__real_calloc(size_t count, size_t size);
char *__real_strdup(const char *string);

void *__wrap_calloc(size_t count, size_t size)
{
    return until_failure-- == 0 ? NULL : __real_calloc(count, size);
}

char *__wrap_strdup(const char *string)
{
    return until_failure-- == 0 ? NULL : __real_strdup(string);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static enum likesync_status session(const char *socket)
{
    struct likesync *client = likesync_open(socket, 0, 5000, NULL);
    if (!client)
        return LIKESYNC_NO_MEMORY;
    struct likesync_row rows[2];
    enum likesync_status status =
        likesync_rows(client, "user", (const char *[]){"1", "2"}, 2, rows);
    likesync_free_rows(rows, 2);
    likesync_close(client);
    return status;
}

int main(int argc, char **argv)
{
    for (int failed = 0; argc == 2; failed++) {
        until_failure = failed;
        enum likesync_status status = session(argv[1]);
        if (status != LIKESYNC_NO_MEMORY) {
            printf("%d\n", failed);
            return (int)status;
        }
    }
    return 1;
}
