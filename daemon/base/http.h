/* Serves a few pages of plain text, from a thread of its own. */
#ifndef BASE_HTTP_H
#define BASE_HTTP_H

#include "base/text.h"

/* A table of these ends with a zeroed row. */
struct http_page {
    const char *path;
    bool (*show)(void *context, struct text *page); /* true for 200, and false for 503 */
};

/* Returns NULL with an ERROR_INPUT. */
struct http *http_open(const char *host, int64_t port, const struct http_page *pages, void *context,
                       struct error *error);
void http_close(struct http *http);

#endif
