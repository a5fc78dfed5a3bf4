#include "base/error.h"

#include <stdarg.h>

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    error->kind = kind;
}

void error_wrap(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    char context[sizeof error->text];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(error, cause.kind, "%s: %s", context, cause.text);
}
