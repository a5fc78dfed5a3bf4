/* A config file, parsed. Settings borrow their strings from it. */
#ifndef CONFIG_SOURCE_H
#define CONFIG_SOURCE_H

#include "base/memory.h"
#include "base/text.h"

#include <libconfig.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct source {
    const char *path;
    struct text text;
    config_t tree;
    struct arena arena; /* for what is derived from it */
};

/* Return NULL on failure. */
struct source *source_open_file(const char *path, struct error *error);
struct source *source_open_string(const char *path, const char *text, struct error *error);
void source_close(struct source *source);

PRINTF_LIKE(2) const char *source_format(struct source *source, const char *format, ...);

/* "likesync.conf:14" */
const char *source_place(struct source *source, const config_setting_t *node);

/* Sets an ERROR_INPUT that begins with the node's place. */
#define SOURCE_FAIL(source, node, error, ...)                                                      \
    (error_set(error, ERROR_INPUT, __VA_ARGS__),                                                   \
     FAIL_WITHIN(error, "%s", source_place(source, node)))

/* Returns false if the node is not an integer. */
MUST_CHECK bool source_integer(const struct source *source, const config_setting_t *node,
                               int64_t *number);

/* A string, or a whole number as one. NULL for anything else. */
const char *source_value(struct source *source, const config_setting_t *node);

#endif
