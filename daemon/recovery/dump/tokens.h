/* Turns a dump file into SQL tokens, in four layers that know nothing of tables or rows:
 *
 *   unpack.c   file -> bytes, with gzip and zstd decompressed
 *   input.c    bytes -> a window on them, with UTF-16 decoded
 *   lexer.c    bytes -> tokens
 *   syntax.c   tokens -> keywords, names and literal values
 *
 * Only the first error is reported, and it makes the input end at once. So callers need not check
 * each read: they run into the end of the input, and any error that they then raise is ignored. */
#ifndef DUMP_TOKENS_H
#define DUMP_TOKENS_H

#include "recovery/dump/dump.h"

/* unpack.c */

enum { UNPACK_READ_MAX = 32 * 1024 };

/* Takes over `fd`. Unless the file `is_plain`, its first bytes tell how it is compressed. */
struct unpacker *unpacker_new(int fd, bool is_plain);
void unpacker_free(struct unpacker *unpacker);

/* Returns 0 at the end. `problem` is then NULL, or says why the end has come early. */
size_t unpacker_read(struct unpacker *unpacker, char *bytes, size_t room, const char **problem);

/* input.c */

enum { INPUT_END = -1, INPUT_AHEAD = 512 };

#define CUT_SHORT "the dump was cut short"
#define GET_A_WHOLE_COPY "get a whole copy"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* A file of rows can begin with any bytes, so those must not be taken for a sign of its format. */
enum input_kind {
    INPUT_SQL,        /* may be compressed, and may be UTF-16 */
    INPUT_ROWS,       /* may be compressed */
    INPUT_PLAIN_ROWS, /* is read as it is */
};

struct input {
    const char *at, *end; /* the unread bytes in the window; advance `at` to consume them */
    bool at_eof;          /* The file has no more bytes after `end`. */
    bool failed, is_utf16;
    uint64_t size; /* the bytes read so far, after decompression */

    const char *path;
    struct error *error;
    struct input_file *file;

    const char *counted; /* Line ends before this point are counted in `line`. */
    char last_counted;
    uint64_t line;
};

/* Call input_close even if this fails. */
MUST_CHECK bool input_open(struct input *input, const char *path, enum input_kind kind,
                           struct error *error);
void input_close(struct input *input);

void input_refill(struct input *input);

/* Returns the byte at `at`, or INPUT_END. After it, INPUT_AHEAD bytes can be read from `at`; those
 * past the end of the dump are NULs. */
static inline int input_peek(struct input *input)
{
    if (input->end - input->at < INPUT_AHEAD && !input->at_eof)
        input_refill(input);
    return input->at < input->end ? (unsigned char)*input->at : INPUT_END;
}

/* Consumes `text` if it comes next. Call input_peek first. */
bool input_skip(struct input *input, const char *text);

/* The line that `at` is on. LF, CRLF and CR each end one. */
uint64_t input_line(struct input *input);

/* `line` is 0 if the error concerns no line. */
PRINTF_LIKE(3) void input_fail(struct input *input, uint64_t line, const char *format, ...);

#define INPUT_FAIL_HERE(input, ...) input_fail(input, input_line(input), __VA_ARGS__)

/* lexer.c */

/* TOKEN_MAX fits the longest wanted value, even when it is written as "0x" and hex digits. */
enum { TOKEN_MAX = 2 * DUMP_VALUE_MAX + 2, DELIMITER_MAX = 15 };

enum token_kind {
    TOKEN_DELIMITER, /* ";", or what DELIMITER has put in its place */
    TOKEN_END,       /* of the input, or after a failure */
    TOKEN_SYMBOL,    /* one byte */
    TOKEN_NUMBER,    /* decimal, with no sign */
    TOKEN_WORD,      /* a keyword, a bare name, 0x1F or 0b1 */
    TOKEN_NAME,      /* `...` */
    TOKEN_STRING,    /* '...' or "..."; under ANSI_QUOTES the second is a name */
};

struct lexer {
    struct input input;

    enum token_kind kind;
    bool is_partial;     /* The token is longer than `text`, which has its start. */
    int quote;           /* the quote character of the last quoted token */
    uint64_t quote_line; /* the line on which that token starts */
    size_t length;
    char text[TOKEN_MAX + 1]; /* with quotes and escapes undone; NUL-terminated */

    char delimiter[DELIMITER_MAX + 1];
    bool no_backslash_escapes; /* from the dump's sql_mode */
    bool in_versioned_comment;

    /* Called with the start of each "--" comment that stands between statements. */
    void (*on_comment)(void *context, struct span comment);
    void *context;
};

/* For `return REFUSE(...)`: fails at the current line. */
#define REFUSE(lexer, ...) (INPUT_FAIL_HERE(&(lexer)->input, __VA_ARGS__), false)

void lexer_next(struct lexer *lexer);

/* The byte that a backslash and `c` stand for. */
char lexer_unescape(char c);

/* Call when the current token is DELIMITER. Reads the new delimiter from the rest of the line. */
MUST_CHECK bool lexer_change_delimiter(struct lexer *lexer);

static inline struct span lexer_span(const struct lexer *lexer)
{
    return (struct span){lexer->text, lexer->length};
}

/* syntax.c. `is` tests the current token; `accept` also consumes it if it matches. */

struct name {
    char text[DUMP_NAME_MAX + 1];
};

/* Cuts off what does not fit. */
struct name name_of(struct span span);

struct table_name {
    struct name database; /* empty unless written as database.table */
    struct name table;
};

/* Bytes from the dump, shortened and escaped for an error message. */
struct printable {
    char text[4 * 64 + 8];
};
struct printable printable_of(struct span span);

static inline bool syntax_is_symbol(const struct lexer *lexer, char symbol)
{
    return lexer->kind == TOKEN_SYMBOL && lexer->text[0] == symbol;
}

/* `words` is one keyword, or several with spaces between them. */
bool syntax_is(const struct lexer *lexer, const char *words);
bool syntax_is_name(const struct lexer *lexer);

/* A semicolon ends a statement even under another DELIMITER, as it does for the server. */
bool syntax_ends_statement(const struct lexer *lexer);

/* Whether the token ends a list item: a comma, a closing parenthesis or the statement's end. */
bool syntax_ends_item(const struct lexer *lexer);

bool syntax_accept(struct lexer *lexer, const char *words);
bool syntax_accept_symbol(struct lexer *lexer, char symbol);

/* Consumes any sequence of these words. Returns whether there was at least one. */
bool syntax_accept_all(struct lexer *lexer, const char *words);

/* Fails the input with "expected ..., but found ...", or with "cut short" at its end. */
void syntax_fail_expected(struct lexer *lexer, const char *expected);
#define UNEXPECTED(lexer, expected) (syntax_fail_expected(lexer, expected), false)

MUST_CHECK bool syntax_expect_symbol(struct lexer *lexer, char symbol);
MUST_CHECK bool syntax_read_name(struct lexer *lexer, struct name *name);
MUST_CHECK bool syntax_read_table_name(struct lexer *lexer, struct table_name *name);

/* Skips one token, or a pair of parentheses with everything between them. */
MUST_CHECK bool syntax_skip(struct lexer *lexer);

/* These stop on the token that ends the item or the statement. */
MUST_CHECK bool syntax_skip_item(struct lexer *lexer);
MUST_CHECK bool syntax_skip_statement(struct lexer *lexer);

/* Consumes a literal. If it finds an expression instead, it may consume the first words of it, but
 * never a parenthesis. It stops on a literal that is too long, and fails on a malformed one. */
MUST_CHECK bool syntax_read_literal(struct lexer *lexer, struct literal *literal);

#endif
