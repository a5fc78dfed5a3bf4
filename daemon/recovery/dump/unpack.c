/* Reads a file's bytes, and decompresses gzip and zstd. */
#include "recovery/dump/tokens.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define ZSTD_MAGIC "\x28\xB5\x2F\xFD"

struct unpacker {
    int fd;
    gzFile gzip; /* NULL if the file is known to be plain. zlib reads any other file as it is. */
    bool has_begun;
    const char *problem; /* the first one */

    ZSTD_DStream *zstd;
    bool in_frame;
    ZSTD_inBuffer packed;
    char buffer[UNPACK_READ_MAX];
};

struct unpacker *unpacker_new(int fd, bool is_plain)
{
    struct unpacker *unpacker = memory_new(sizeof *unpacker);
    unpacker->fd = fd;
    unpacker->gzip = is_plain ? NULL : memory_checked(gzdopen(fd, "rb"));
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker->gzip)
        gzclose(unpacker->gzip);
    else
        close(unpacker->fd);
    ZSTD_freeDStream(unpacker->zstd);
    free(unpacker);
}

static size_t read_file(struct unpacker *unpacker, char *bytes, size_t room)
{
    int code = Z_OK;
    ssize_t length = unpacker->gzip ? gzread(unpacker->gzip, bytes, (unsigned)room)
                                    : read(unpacker->fd, bytes, room);
    if (unpacker->gzip)
        gzerror(unpacker->gzip, &code);
    if (code == Z_BUF_ERROR)
        unpacker->problem = CUT_SHORT " inside its gzip data: " GET_A_WHOLE_COPY;
    else if (code != Z_OK && code != Z_ERRNO)
        unpacker->problem = "the gzip data is damaged: get another copy";
    else if (length < 0)
        unpacker->problem = strerror(errno);
    return (size_t)MAX(length, 0);
}

static size_t read_zstd(struct unpacker *unpacker, ZSTD_outBuffer out)
{
    ZSTD_inBuffer *packed = &unpacker->packed;
    while (out.pos == 0 && !unpacker->problem) {
        if (packed->pos == packed->size)
            *packed = (ZSTD_inBuffer){unpacker->buffer,
                                      read_file(unpacker, unpacker->buffer, UNPACK_READ_MAX)};
        if (packed->size == 0 && !unpacker->in_frame)
            break;
        size_t result = ZSTD_decompressStream(unpacker->zstd, &out, packed);
        unpacker->in_frame = result != 0;
        if (ZSTD_isError(result))
            unpacker->problem = "the zstd data is damaged, or was made with --long: get another "
                                "copy, or unpack it with zstd";
        else if (packed->size == 0 && out.pos == 0)
            unpacker->problem = CUT_SHORT " inside its zstd data: " GET_A_WHOLE_COPY;
    }
    return out.pos;
}

size_t unpacker_read(struct unpacker *unpacker, char *bytes, size_t room, const char **problem)
{
    size_t length = unpacker->problem || unpacker->zstd ? 0 : read_file(unpacker, bytes, room);
    if (!unpacker->has_begun && unpacker->gzip && length >= strlen(ZSTD_MAGIC) &&
        memcmp(bytes, ZSTD_MAGIC, strlen(ZSTD_MAGIC)) == 0) {
        unpacker->zstd = memory_checked(ZSTD_createDStream());
        unpacker->packed = (ZSTD_inBuffer){memcpy(unpacker->buffer, bytes, length), length};
    }
    unpacker->has_begun = true;
    if (unpacker->zstd)
        length = read_zstd(unpacker, (ZSTD_outBuffer){bytes, room});
    *problem = unpacker->problem;
    return length;
}
