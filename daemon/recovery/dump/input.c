/* Reads a dump file through a sliding window, decodes UTF-16, and counts lines. */
#include "recovery/dump/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Two bytes of UTF-16 make at most three of UTF-8, so a converted chunk always fits the window. */
enum { CHUNK_SIZE = UNPACK_READ_MAX, WINDOW_SIZE = 2 * CHUNK_SIZE };

struct input_file {
    struct unpacker *unpacker;
    iconv_t from_utf16;
    size_t raw_length;
    char raw[CHUNK_SIZE];
    char window[WINDOW_SIZE + INPUT_AHEAD];
};

static const struct {
    const char *magic, *program;
} other_compressions[] = {
    {"BZh", "bzcat"},
    {"\xFD\x37zXZ", "xzcat"},
    {"PK\x03\x04", "unzip -p"},
};

bool input_skip(struct input *input, const char *text)
{
    if (strncmp(input->at, text, strlen(text)) != 0)
        return false;
    input->at += strlen(text);
    return true;
}

uint64_t input_line(struct input *input)
{
    uint64_t line = input->line;
    char last = input->last_counted;
    for (const char *c = input->counted; c < input->at; last = *c++)
        line += *c == '\r' || (*c == '\n' && last != '\r');
    input->line = line;
    input->last_counted = last;
    input->counted = input->at;

    bool past_last_line = input->at == input->end && (last == '\n' || last == '\r');
    return past_last_line ? line - 1 : line;
}

void input_fail(struct input *input, uint64_t line, const char *format, ...)
{
    if (input->failed)
        return;
    char text[sizeof input->error->text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error_set(input->error, ERROR_INPUT, "%s%s%s: %s", input->path, line ? ":" : "",
              line ? digits_of((int64_t)line).text : "", text);
    input->failed = input->at_eof = true;
    input->at = input->end;
}

/* The line to report for a read or decoding error, which lies after the bytes in the window. */
static uint64_t last_line(struct input *input)
{
    input->at = input->end;
    return input_line(input);
}

static void read_raw(struct input *input)
{
    struct input_file *file = input->file;
    const char *problem = NULL;
    size_t length = unpacker_read(file->unpacker, file->raw + file->raw_length,
                                  CHUNK_SIZE - file->raw_length, &problem);
    file->raw_length += length;
    input->size += length;
    input->at_eof = length == 0;
    if (input->at_eof && problem)
        input_fail(input, last_line(input), "%s", problem);
    else if (input->at_eof && file->raw_length > 0)
        input_fail(input, last_line(input),
                   CUT_SHORT " inside a UTF-16 character: " GET_A_WHOLE_COPY);
}

/* Appends the raw bytes to the window as UTF-8. An incomplete UTF-16 character stays in `raw` until
 * the next read. */
static void decode_raw(struct input *input)
{
    struct input_file *file = input->file;
    char *from = file->raw;
    char *to = file->window + (input->end - file->window);
    bool valid = true;
    if (input->is_utf16) {
        size_t room = (size_t)(file->window + WINDOW_SIZE - to);
        size_t result = iconv(file->from_utf16, &from, &file->raw_length, &to, &room);
        valid = result != (size_t)-1 || errno != EILSEQ;
        memmove(file->raw, from, file->raw_length);
    } else {
        memcpy(to, from, file->raw_length);
        to += file->raw_length;
        file->raw_length = 0;
    }
    memset(to, 0, INPUT_AHEAD);
    input->end = to;
    if (!valid)
        input_fail(input, last_line(input), "this is not valid UTF-16: get another copy");
}

void input_refill(struct input *input)
{
    char *window = input->file->window;
    size_t left = (size_t)(input->end - input->at);
    input_line(input); /* Count line ends before the consumed bytes are dropped. */
    memmove(window, input->at, left + INPUT_AHEAD);
    input->at = input->counted = window;
    input->end = window + left;
    while (input->end - input->at < INPUT_AHEAD && !input->at_eof) {
        read_raw(input);
        if (!input->at_eof)
            decode_raw(input);
    }
}

static bool starts_with(const struct input_file *file, const char *magic)
{
    return strncmp(file->raw, magic, strlen(magic)) == 0;
}

/* Detects UTF-16 by its byte order mark. The mark stays in the text, and the lexer skips it. */
static void choose_encoding(struct input *input)
{
    struct input_file *file = input->file;
    for (size_t i = 0; i < COUNT_OF(other_compressions); i++)
        if (starts_with(file, other_compressions[i].magic))
            input_fail(input, 1, "this is compressed, but not with gzip or zstd: unpack it with %s",
                       other_compressions[i].program);

    bool little_endian = starts_with(file, "\xFF\xFE");
    if (!little_endian && !starts_with(file, "\xFE\xFF"))
        return;
    file->from_utf16 = iconv_open("UTF-8", little_endian ? "UTF-16LE" : "UTF-16BE");
    input->is_utf16 = (intptr_t)file->from_utf16 != -1;
    if (!input->is_utf16)
        input_fail(input, 1, "this system cannot convert UTF-16: save the dump as UTF-8");
}

bool input_open(struct input *input, const char *path, enum input_kind kind, struct error *error)
{
    *input = (struct input){.path = path, .error = error, .line = 1};
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, ERROR_INPUT, "%s: cannot open it: %s", path, strerror(errno));
    input->file = memory_new(sizeof *input->file);
    input->file->unpacker = unpacker_new(fd, kind == INPUT_PLAIN_ROWS);
    input->at = input->end = input->counted = input->file->window;

    read_raw(input);
    if (kind == INPUT_SQL)
        choose_encoding(input);
    if (!input->at_eof)
        decode_raw(input);
    return !input->failed;
}

void input_close(struct input *input)
{
    if (!input->file)
        return;
    if (input->is_utf16)
        iconv_close(input->file->from_utf16);
    unpacker_free(input->file->unpacker);
    free(input->file);
}
