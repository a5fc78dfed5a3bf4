#include "base/findings.h"

#include "base/text.h"

#include <string.h>

static bool is_known(const struct findings *findings, const char *text)
{
    for (size_t i = 0; i < findings->items.count; i++) {
        const char *known = ((const struct finding *)findings->items.items[i])->text;
        if (strlen(known) >= strlen(text) &&
            strcmp(known + strlen(known) - strlen(text), text) == 0)
            return true;
    }
    return false;
}

void findings_add(struct findings *findings, enum severity severity, const char *format, ...)
{
    struct text text = {0};
    if (findings->subject)
        text_format(&text, "%s: ", findings->subject);
    size_t start = text.length;
    va_list args;
    va_start(args, format);
    text_format_list(&text, format, args);
    va_end(args);

    if (!is_known(findings, text_string(&text) + start)) {
        struct finding *finding = arena_new(&findings->arena, sizeof *finding);
        *finding = (struct finding){severity, arena_string(&findings->arena, text_string(&text))};
        list_append(&findings->items, finding);
    }
    text_free(&text);
}

size_t findings_count(const struct findings *findings, enum severity least)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->items.count; i++)
        count += ((const struct finding *)findings->items.items[i])->severity >= least;
    return count;
}

bool findings_allow_start(const struct findings *findings, struct error *error)
{
    enum severity worst = findings_count(findings, FOUND_FATAL) > 0 ? FOUND_FATAL : FOUND_MISSING;
    for (size_t i = 0; i < findings->items.count; i++) {
        const struct finding *finding = findings->items.items[i];
        if (finding->severity == worst)
            return FAIL(error, worst == FOUND_FATAL ? ERROR_INPUT : ERROR_SCHEMA, "%s",
                        finding->text);
    }
    return true;
}

void findings_free(struct findings *findings)
{
    list_release(&findings->items);
    arena_free(&findings->arena);
}
