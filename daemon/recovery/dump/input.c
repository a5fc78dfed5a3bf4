/* Reads a dump file through a sliding window, decodes gzip and UTF-16, and counts lines. */
#include "recovery/dump/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Two bytes of UTF-16 make at most three of UTF-8, so a converted chunk always fits the window. */
enum { CHUNK_SIZE = 32 * 1024, WINDOW_SIZE = 2 * CHUNK_SIZE };

struct input_file {
    gzFile gzip;   /* zlib reads an uncompressed file too */
    int gzip_code; /* the first error from zlib */
    bool is_utf16;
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
    {"\x28\xB5\x2F\xFD", "zstdcat"},
    {"PK\x03\x04", "unzip -p"},
};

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
    error_set(input->error, ERROR_INPUT, "%s:%" PRIu64 ": %s", input->path, line, text);
    input->failed = input->at_eof = true;
    input->at = input->end;
}

/* The line to report for a read or decoding error, which lies after the bytes in the window. */
static uint64_t last_line(struct input *input)
{
    input->at = input->end;
    return input_line(input);
}

static void check_end_of_file(struct input *input)
{
    int code = input->file->gzip_code;
    int cause = errno;
    if (code == Z_ERRNO)
        input_fail(input, last_line(input), "cannot read it: %s", strerror(cause));
    else if (code == Z_BUF_ERROR)
        input_fail(input, last_line(input), CUT_SHORT " inside its gzip data: " GET_A_WHOLE_COPY);
    else if (code != Z_OK)
        input_fail(input, last_line(input), "the gzip data is damaged: get another copy");
    else if (input->file->raw_length > 0)
        input_fail(input, last_line(input),
                   CUT_SHORT " inside a UTF-16 character: " GET_A_WHOLE_COPY);
}

static void read_raw(struct input *input)
{
    struct input_file *file = input->file;
    unsigned room = (unsigned)(CHUNK_SIZE - file->raw_length);
    int length = gzread(file->gzip, file->raw + file->raw_length, room);
    if (file->gzip_code == Z_OK) /* zlib 1.3.2 forgets an early end at the next read. */
        gzerror(file->gzip, &file->gzip_code);
    if (length > 0) {
        file->raw_length += (size_t)length;
        return;
    }
    input->at_eof = true;
    check_end_of_file(input);
}

/* Appends the raw bytes to the window as UTF-8. An incomplete UTF-16 character stays in `raw` until
 * the next read. */
static void decode_raw(struct input *input)
{
    struct input_file *file = input->file;
    char *from = file->raw;
    char *to = file->window + (input->end - file->window);
    bool valid = true;
    if (file->is_utf16) {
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
            input_fail(input, 1, "this is compressed, but not with gzip: unpack it with %s",
                       other_compressions[i].program);

    bool little_endian = starts_with(file, "\xFF\xFE");
    if (!little_endian && !starts_with(file, "\xFE\xFF"))
        return;
    file->from_utf16 = iconv_open("UTF-8", little_endian ? "UTF-16LE" : "UTF-16BE");
    file->is_utf16 = (intptr_t)file->from_utf16 != -1;
    if (!file->is_utf16)
        input_fail(input, 1, "this system cannot convert UTF-16: save the dump as UTF-8");
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    *input = (struct input){.path = path, .error = error, .line = 1};
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, ERROR_INPUT, "%s: cannot open it: %s", path, strerror(errno));
    input->file = memory_new(sizeof *input->file);
    input->file->gzip = memory_checked(gzdopen(fd, "rb"));
    input->at = input->end = input->counted = input->file->window;

    read_raw(input);
    choose_encoding(input);
    if (!input->at_eof)
        decode_raw(input);
    return !input->failed;
}

void input_close(struct input *input)
{
    if (!input->file)
        return;
    if (input->file->is_utf16)
        iconv_close(input->file->from_utf16);
    gzclose(input->file->gzip);
    free(input->file);
}
