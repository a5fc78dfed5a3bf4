/* Tests the dump reader on small dumps, on truncated ones, and on random rows in each encoding. */
#include "support.h"

#include "recovery/dump/dump.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Every test asks for the columns (a, b) of the table `like`. The live table has (id, a, b), and
 * its default for b is "live". */
#define ROWS "INSERT INTO `like` VALUES "
#define ONE_ROW ROWS "(0,1,2);\n"

static char path[] = "/tmp/likesync-dump-XXXXXX";

struct outcome {
    bool read, seen;
    struct text rows; /* "a,b" or "a,b@zone" for each, with spaces between */
    struct text names;
    uint64_t last_line;
    struct error error;
};

static void add_value(struct text *text, struct span value)
{
    if (value.bytes)
        text_add_printable(text, value, SIZE_MAX);
    else
        text_add(text, "NULL");
}

static bool take(void *context, const struct dump_row *row, struct error *error)
{
    struct outcome *outcome = context;
    if (row->values[0].bytes && span_is(row->values[0], "refused"))
        return FAIL(error, ERROR_NO, "not taken");
    for (size_t i = 0; i < row->table->wanted.count; i++) {
        struct span value = row->values[i];
        assert_true(!value.bytes || value.bytes[value.length] == '\0');
        text_join(&outcome->rows, i == 0 ? " " : ",", "");
        add_value(&outcome->rows, value);
    }
    if (row->has_zone)
        text_format(&outcome->rows, "@%d", row->zone_minutes);
    outcome->last_line = row->line;
    return true;
}

/* The outcome is valid until the next call. `also` is a second table to ask for, or NULL. */
static const struct outcome *read_file(const char *database, struct dump_table *also)
{
    static struct outcome outcome;
    text_clear(&outcome.rows);
    text_clear(&outcome.names);
    void *wanted[] = {&(struct dump_column){"a"}, &(struct dump_column){"b", "live"}};
    void *live[] = {"id", "a", "b"};
    struct dump_table table = {"like", {wanted, 2}, {live, 3}};
    void *tables[] = {&table, also};
    struct dump_request request = {
        path, database, {tables, also ? 2 : 1}, take, &outcome, &outcome.names,
    };
    outcome.read = dump_read(&request, &outcome.error);
    outcome.seen = table.seen;
    return &outcome;
}

static void save(struct span bytes, bool gzipped)
{
    gzFile file = gzopen(path, gzipped ? "wb1" : "wbT");
    assert_int_equal(gzwrite(file, bytes.bytes, (unsigned)bytes.length), bytes.length);
    assert_int_equal(gzclose(file), Z_OK);
}

static const struct outcome *read_sql(const char *sql, const char *database)
{
    save(span_of(sql), false);
    return read_file(database, NULL);
}

static void assert_rows(const struct outcome *outcome, const char *rows)
{
    if (!outcome->read)
        fail_msg("expected %.80s, but: %s", rows, outcome->error.text);
    assert_string_equal(text_string(&outcome->rows), rows);
}

static void assert_refused(const struct outcome *outcome, const char *part)
{
    if (outcome->read)
        fail_msg("expected the refusal \"%s\"", part);
    assert_int_equal(outcome->error.kind, ERROR_INPUT);
    assert_memory_equal(outcome->error.text, path, strlen(path));
    assert_contains(outcome->error.text, part);
}

struct example {
    const char *sql, *expected, *database;
};

static const struct example readable[] = {
    /* Forms of INSERT */
    {"", ""},
    {ROWS "(0,1,2),(0,3,4);", "1,2 3,4"},
    {"insert  into\n`LIKE`(B,`A`) value ('2', \"1\");", "1,2"},
    {"REPLACE \"like\" (\"a\") VALUES ROW(1);", "1,live"},
    {"INSERT /*! IGNORE */ INTO d.like PARTITION (p0) () VALUES (0,1,2);", "1,2"},
    {"INSERT `like` SET id = f(1, 2), `like`.a = 1 ON DUPLICATE KEY UPDATE id = 1, b = 9;",
     "1,live"},
    {ROWS "(0,1,2) AS new ON DUPLICATE KEY UPDATE a = VALUES(a), b = 9;", "1,2"},
    {ROWS "(CONCAT(')', (1--1)),1,2);", "1,2"},

    /* Values */
    {ROWS "(0,null,'NULL '),(0,'',DEFAULT);", "NULL,\"NULL \" \"\",live"},
    {ROWS "(0,-1,+2),(0,1.50,2e-3),(0,18446744073709551615,0);",
     "-1,2 1.50,2e-3 18446744073709551615,0"},
    {ROWS "(0,b'0',0b101),(0,TRUE,false);", "0,5 1,0"},
    {ROWS "(0,0x4a6B,X'41'),(0,_binary '\\0',_binary 0x141);", "Jk,A \"\\x00\",\"\\x01A\""},
    {ROWS "(0,N'x',TIMESTAMP '0000-00-00');", "x,0000-00-00"},
    {ROWS "(0,';--/*#','''\\'\\\\\\n\\Z\\%');", ";--/*#,\"''\\\\\\x0a\\x1a\\\\%\""},
    {"SET @m = @@sql_mode, sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';" ROWS "('\\',1,2);"
     "SET sql_mode = @m;" ROWS "('\\'',3,4);",
     "1,2 3,4"},

    /* What is not data */
    {"/*M!999999\\- enable the sandbox mode */\n# '\n-----\n/* ; ' */" ONE_ROW "-- '", "1,2"},
    {"INSERT INTO post VALUES ('CREATE TABLE `like` (b int);" ONE_ROW "');" ONE_ROW, "1,2"},
    {"DELIMITER $$\nCREATE DEFINER=user@table PROCEDURE p() BEGIN DO 1;" ROWS "(0,8,9); END$$\n"
     "delimiter ;\n" ONE_ROW,
     "1,2"},
    {"DELIMITER ;;\n/*!50003 CREATE*/ /*!50003 TRIGGER g AFTER INSERT ON post FOR EACH ROW BEGIN "
     "DELETE FROM `like`; " ONE_ROW " END */;;\nDELIMITER ;\n",
     ""},
    {"DELIMITER //\nDO 1;" ONE_ROW ROWS "(0,3,4)//", "1,2 3,4"},
    {"DROP TABLE `like`; TRUNCATE `like`; DELETE FROM `like`;" ONE_ROW, "1,2"},
    {ONE_ROW "UPDATE post SET n = (SELECT COUNT(*) FROM `like`); DROP TABLE post;", "1,2"},
    {ONE_ROW "ALTER TABLE `like` ADD PRIMARY KEY (id), MODIFY id int AUTO_INCREMENT;", "1,2"},
    {"SET @OLD_SQL_MODE=@@SQL_MODE;" ONE_ROW "SET SQL_MODE=IFNULL(@OLD_SQL_MODE, '');", "1,2"},

    /* The dump's own definition */
    {"CREATE TABLE `like` (b enum('x,)'), KEY k (b), period int, a int, PERIOD FOR p (x, y));" ROWS
     "(2,0,1);",
     "1,2"},
    {"CREATE TABLE `like` (a int DEFAULT -1, b bit NOT NULL DEFAULT b'1' COMMENT 'DEFAULT 5');"
     "INSERT INTO `like` (a) VALUES (7), (DEFAULT);",
     "7,1 -1,1"},
    {"CREATE TABLE `like` (a int, b int DEFAULT NULL); INSERT `like` SET a = 1;", "1,NULL"},
    {"CREATE TABLE `like` (a int, b date DEFAULT (now())); INSERT `like` SET a = 1;", "1,live"},
    {"CREATE TABLE `like` (a int);" ROWS "(1);", "1,live"},
    {"CREATE TABLE `like` (h int /*!80023 INVISIBLE */, g int AS (a + 1), a int, b int);" ONE_ROW,
     "1,2"},
    {"CREATE TABLE `like` (b int, a int); CREATE TABLE IF NOT EXISTS `like` (x int);" ROWS "(2,1);",
     "1,2"},

    /* Time zones */
    {"/*!40103 SET TIME_ZONE='+00:00' */;" ONE_ROW "SET @@session.time_zone := \"-3:30\";" ONE_ROW,
     "1,2@0 1,2@-210"},
    {"SET time_zone='UTC'; SET @z=@@time_zone; SET time_zone='SYSTEM';" ONE_ROW
     "SET time_zone=@z; SET GLOBAL time_zone='+08:00';" ONE_ROW,
     "1,2 1,2@0"},

    /* Databases */
    {"USE x\n" ONE_ROW "USE y; DROP TABLE `like`;" ROWS "(0,3,4);", "1,2", "x"},
    {"USE x;" ONE_ROW "INSERT y.`like` VALUES (0,3,4);", "3,4", "y"},
    {"USE x; CREATE TABLE post (a int); USE y;" ONE_ROW "DROP DATABASE x;", "1,2"},
    {"CREATE TABLE `like` (b int, a int); INSERT x.`like` VALUES (2,1);", "1,2"},
    {ONE_ROW, "1,2", "any"},
};

static const struct example unreadable[] = {
    /* Cut short */
    {ONE_ROW ROWS "(0,1,2)", ":2: the dump was cut short inside a statement"},
    {ONE_ROW ROWS "(0,1,NU", ":2: the dump was cut short inside a statement"},
    {"\r\r\n" ROWS "(0,1,'\n\n",
     ":4: the dump was cut short inside the quotes that open on line 3"},
    {ONE_ROW "/* x\ny", ":3: the dump was cut short inside the comment that starts on line 2"},
    {"/*!40101 DO 1;", ":1: the dump was cut short inside a comment"},
    {"DELIMITER ;;\nCREATE EVENT e DO BEGIN DO 1;", ":2: the dump was cut short"},
    {"-- MySQL dump 10.13\n" ONE_ROW, ":2: the dump was cut short before the \"-- Dump completed"},
    {"-- MariaDB dump 10.19\n" ONE_ROW "-- MariaDB dump 10.19\n-- Dump completed\n",
     ":3: the dump was cut short"},
    {"SET @OLD_SQL_MODE=@@SQL_MODE;\n" ONE_ROW, "\"SET SQL_MODE=@OLD_SQL_MODE\" that line 1"},
    {"LOCK TABLES `like` WRITE;" ONE_ROW, "\"UNLOCK TABLES\""},
    {"START TRANSACTION;" ONE_ROW, "\"COMMIT\""},
    {"set autocommit=0;" ONE_ROW, "\"COMMIT\""},

    /* Only a server could tell */
    {ONE_ROW "UPDATE post, `like`\nSET a = 1;", ":2: only a server can tell what UPDATE does"},
    {ONE_ROW "DELETE FROM `like` WHERE a = 1;", ":2: only a server can tell what DELETE does"},
    {"DELETE l FROM post JOIN d.`like` l;", "what DELETE does"},
    {"LOAD DATA INFILE 'f' REPLACE INTO TABLE `like`;", "what LOAD DATA does"},
    {"INSERT INTO `like` (a) SELECT 1;", "what INSERT ... SELECT does"},
    {"INSERT INTO `like` (SELECT 1);", "what INSERT ... SELECT does"},
    {"CREATE TABLE `like` AS SELECT 1;", "what CREATE TABLE ... SELECT does"},
    {"RENAME TABLE old TO `like`;", "what RENAME does"},
    {"BEGIN;" ONE_ROW "ROLLBACK;", "what ROLLBACK does"},
    {"ALTER TABLE `like` ADD c int FIRST;\n" ONE_ROW, ":2: an ALTER TABLE has changed"},
    {ONE_ROW "DELETE FROM `like`;", ":2: DELETE would discard"},
    {ONE_ROW "DROP TABLE post, `like`;", ":2: DROP TABLE would discard"},
    {"USE d;" ONE_ROW "DROP DATABASE d;", ":2: DROP DATABASE would discard"},
    {ROWS "(0,1,2),\n(0,1,NOW());", ":2: like.b is given as an expression"},
    {ROWS "(0,1+1,2);", "like.a is given as an expression"},
    {"SOURCE rows.sql\n", "another file"},

    /* Malformed */
    {ROWS "(0,1,2),\n(0,1);", ":2: a row of like has 2 values, but the live table has 3"},
    {"INSERT `like` (a) VALUES (1,2);", "has 2 values, but the INSERT has 1"},
    {ROWS "(0,,2);", "expected a value"},
    {ROWS "(0,1,2) (0,3,4);", "expected \",\""},
    {ROWS "(0,x'4g',2);", "expected hex digits"},
    {"INSERT INTO post VALUES ((1);\n" ONE_ROW, ":1: expected \")\""},
    {"DROP TABLE post\n" ONE_ROW, ":2: an INSERT starts inside another statement"},
    {"\nCREATE TABLE `like` (\nb int);", ":2: table like has no column a"},
    {"mysqldump: Got error\n" ONE_ROW, ":1: expected a SQL statement, but found mysqldump"},
    {"DELIMITER\n" ONE_ROW, "DELIMITER needs"},
    {"\x01", "is not SQL"},
    {"BZh91AY", "bzcat"},
    {"\xFF\xFE\x01\xDC\x01\xDC", "not valid UTF-16"},
    {"\xFF\xFE\x01", "inside a UTF-16 character"},

    /* Databases */
    {"USE x;" ONE_ROW "USE y;" ONE_ROW "USE z;" ONE_ROW,
     ":2: the tables are in several databases (x, y, z): choose one with --database"},
    {ONE_ROW "USE y;" ONE_ROW, "several databases (one with no name, y)"},
    {"USE x;" ONE_ROW "USE y;", "no database z (it has: x, y)", "z"},
    {"-- Host: h    Database: x\n" ONE_ROW, "no database z (it has: x)", "z"},
};

static void it_reads_what_dump_tools_and_editors_write(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(readable); i++)
        assert_rows(read_sql(readable[i].sql, readable[i].database), readable[i].expected);
}

static void it_refuses_what_would_give_wrong_rows(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(unreadable); i++)
        assert_refused(read_sql(unreadable[i].sql, unreadable[i].database), unreadable[i].expected);
}

static const struct outcome *read_repeated(const char *start, const char *part, size_t times,
                                           const char *end)
{
    struct text sql = {0};
    text_add(&sql, start);
    for (size_t i = 0; i < times; i++)
        text_add(&sql, part);
    text_add(&sql, end);
    const struct outcome *outcome = read_sql(text_string(&sql), NULL);
    text_free(&sql);
    return outcome;
}

static void wanted_values_have_a_size_limit_and_skipped_ones_do_not(void **state)
{
    (void)state;
    assert_rows(read_repeated(ROWS "('", "x\\'''", 100000, "',1,2);"), "1,2");
    assert_rows(read_repeated(ROWS "(0x", "AB", 100000, ",1,2);"), "1,2");
    assert_true(read_repeated(ROWS "(0,1,'", "x", DUMP_VALUE_MAX, "');")->read);
    assert_true(read_repeated(ROWS "(0,1,0x", "41", DUMP_VALUE_MAX, ");")->read);
    assert_true(read_repeated(ROWS "(0,1,x'", "41", DUMP_VALUE_MAX, "');")->read);
    assert_refused(read_repeated(ROWS "(0,1,'", "x", DUMP_VALUE_MAX + 1, "');"), "longer than");
    assert_refused(read_repeated(ROWS "(0,1,0x", "41", DUMP_VALUE_MAX + 1, ");"), "longer than");
    assert_refused(read_repeated(ROWS "(0,1,'", "x", 100000, ""), "longer than");
    assert_refused(read_repeated("INSERT INTO ", "x", DUMP_NAME_MAX + 1, ";"), "longer than");
    assert_refused(read_repeated("DO ", "(", DUMP_NESTING_MAX + 1, ""), "nest more than");
    assert_refused(read_repeated(ROWS "(", "1,", DUMP_COLUMNS_MAX, "1);"), "more than 4096");
    assert_refused(read_repeated("CREATE TABLE `like` (", "a int,", DUMP_COLUMNS_MAX + 1, ""),
                   "more than 4096");
}

static void it_names_the_tables_that_the_dump_has(void **state)
{
    (void)state;
    const struct outcome *outcome =
        read_sql("CREATE TABLE post (a int); INSERT post SET a = 1; INSERT `a\nb` SET a=1;", NULL);
    assert_true(outcome->read && !outcome->seen);
    assert_string_equal(text_string(&outcome->names), "post, \"a\\x0ab\"");
    assert_true(read_sql("CREATE TABLE `like` (a int);", NULL)->seen);

    struct text sql = {0};
    for (int i = 0; i < 1000; i++)
        text_format(&sql, "CREATE TABLE table_number_%d (a int);", i);
    outcome = read_sql(text_string(&sql), NULL);
    assert_in_range(outcome->names.length, 100, 700);
    assert_contains(text_string(&outcome->names), ", ...");
    text_free(&sql);
}

static void a_table_requested_twice_gets_the_rows_twice(void **state)
{
    (void)state;
    void *wanted[] = {&(struct dump_column){"id"}, &(struct dump_column){"A"}};
    struct dump_table again = {"Like", {wanted, 2}};
    save(span_of(ONE_ROW), false);
    assert_rows(read_file(NULL, &again), "1,2 0,1");
    assert_true(again.seen);
}

static void an_error_from_the_callback_stops_the_reader(void **state)
{
    (void)state;
    const struct outcome *outcome = read_sql(ROWS "(0,'refused',2),(0,3,4);", NULL);
    assert_false(outcome->read);
    assert_int_equal(outcome->error.kind, ERROR_NO);
    assert_int_equal(outcome->rows.length, 0);
}

#define HEADER "-- MySQL dump 10.13  Distrib 8.0.36\n--\n"
#define BODY                                                                                       \
    "/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;\n"                                                \
    "/*!40103 SET TIME_ZONE='+00:00' */;\n"                                                        \
    "DROP TABLE IF EXISTS `like`;\n"                                                               \
    "CREATE TABLE `like` (\n  `a` int NOT NULL,\n  `b` text\n) ENGINE=InnoDB;\n"                   \
    "LOCK TABLES `like` WRITE;\n" ROWS "(1,'x;'),(22,NULL);\n" ROWS "(3,0x41);\n"                  \
    "UNLOCK TABLES;\n"                                                                             \
    "/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;\n"
#define FOOTER "\n-- Dump completed on 2024-01-31 23:59:59\n"

/* Cuts the dump at every length. Each prefix must be refused or give all rows, except that a cut in
 * the first line gives no table at all, which dump_read's caller refuses. */
static void check_every_prefix(const char *dump, bool gzipped)
{
    static const char all_rows[] = "1,x;@0 22,NULL@0 3,A@0";
    save(span_of(dump), gzipped);
    assert_rows(read_file(NULL, NULL), all_rows);
    FILE *file = fopen(path, "r");
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    long shortest = gzipped ? 4 : 1; /* zlib may take less for plain text. */
    for (long length = ftell(file) - 1; length >= shortest; length--) {
        assert_int_equal(truncate(path, length), 0);
        const struct outcome *outcome = read_file(NULL, NULL);
        if (!outcome->read || gzipped)
            assert_refused(outcome, length > 1 ? "cut short" : "");
        else if (outcome->seen || length > (long)strlen("-- MySQL dump 10."))
            assert_rows(outcome, all_rows);
    }
    fclose(file);
}

static void a_dump_cut_anywhere_is_refused_or_loses_no_row(void **state)
{
    (void)state;
    check_every_prefix(HEADER BODY FOOTER, false);
    check_every_prefix(BODY, false);
    check_every_prefix(HEADER BODY FOOTER, true);
}

static size_t pick(size_t count)
{
    return (size_t)random() % count;
}

#define PICK(...) ((const char *[]){__VA_ARGS__}[pick(COUNT_OF(((const char *[]){__VA_ARGS__})))])

/* Returns white space or a comment. encode() later turns each newline into the file's line end. */
static const char *random_filler(void)
{
    return PICK("", "", "", " ", "\n", "/* ';\n */", " -- \";\n", "#`\n", "/*!50000 */");
}

static void write_string(struct text *sql, struct span value)
{
    const char *quote = PICK("'", "\"");
    text_format(sql, "%s%s", PICK("", "_binary ", "_utf8mb4"), quote);
    for (size_t i = 0; i < value.length; i++) {
        char c = value.bytes[i];
        if (c == *quote || c == '\\')
            text_format(sql, "%c%c", pick(2) ? c : '\\', c);
        else if (c == '\n' || c == '\0')
            text_add(sql, c ? "\\n" : "\\0");
        else
            text_add_span(sql, (struct span){&c, 1});
    }
    text_add(sql, quote);
}

/* Writes a random value in a random spelling, and adds what it should be read as. */
static void write_value(struct text *sql, struct text *expected)
{
    static const char bytes[] = "ab1 ;,()'\"`\\-#/*$%_\n";
    struct text value = {0};
    size_t style = pick(4);
    text_add(sql, random_filler());
    for (size_t count = style > 0 ? 1 + pick(12) : 0; count > 0; count--)
        text_add_span(&value, (struct span){&bytes[pick(sizeof bytes)], 1});
    if (style == 0) {
        text_add_number(&value, random() - 1000000000);
        text_add(sql, text_string(&value));
    } else if (style == 1) {
        text_add(sql, "0x");
        for (size_t i = 0; i < value.length; i++)
            text_format(sql, "%02X", (unsigned)value.bytes[i]);
    } else {
        write_string(sql, (struct span){value.bytes, value.length});
    }
    text_add(sql, random_filler());
    add_value(expected, (struct span){value.bytes, value.length});
    text_free(&value);
}

static void write_insert(struct text *sql, struct text *expected)
{
    bool names_columns = pick(2);
    text_format(sql, "%s %s%s %s VALUES", PICK("INSERT INTO", "insert ignore", "REPLACE INTO"),
                random_filler(), PICK("`like`", "\"LIKE\"", "`d`.`like`"),
                names_columns ? "(`a`, id, B)" : "");
    for (size_t left = 1 + pick(20); left > 0; left--) {
        text_add(sql, names_columns ? "(" : "(NULL,");
        text_join(expected, " ", "");
        write_value(sql, expected);
        text_add(sql, names_columns ? ",f(1,')')," : ",");
        text_add(expected, ",");
        write_value(sql, expected);
        text_add(sql, left > 1 ? ")," : ");\n");
    }
}

enum encoding { PLAIN, UTF8_WITH_BOM, UTF16_LE, UTF16_BE, ENCODING_COUNT };

static void encode_ascii(struct text *file, enum encoding encoding, char c)
{
    const char unit[] = {'\0', c, '\0'};
    text_add_span(file, (struct span){unit + (encoding != UTF16_BE), encoding < UTF16_LE ? 1 : 2});
}

/* Returns the number of lines. */
static uint64_t encode(struct text *file, enum encoding encoding, const char *sql)
{
    static const char *const marks[] = {"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"};
    const char *line_end = PICK("\n", "\r\n", "\r");
    uint64_t lines = 1;
    text_add(file, marks[encoding]);
    for (; *sql; sql++) {
        lines += *sql == '\n';
        for (const char *c = *sql == '\n' ? line_end : (const char[]){*sql, '\0'}; *c; c++)
            encode_ascii(file, encoding, *c);
    }
    return lines;
}

/* Returns white space or a comment. encode() later turns each newline into the file's line end. */
static void random_rows_come_back_from_every_encoding(void **state)
{
    (void)state;
    srandom(1);
    for (int round = 0; round < 6 * ENCODING_COUNT; round++) {
        struct text sql = {0};
        struct text expected = {0};
        struct text file = {0};
        while (sql.length < 100000)
            write_insert(&sql, &expected);
        text_add(&sql, ROWS "(0,1,2);");
        text_add(&expected, " 1,2");
        uint64_t lines = encode(&file, round % ENCODING_COUNT, text_string(&sql));
        save((struct span){file.bytes, file.length}, pick(2));

        const struct outcome *outcome = read_file(NULL, NULL);
        assert_rows(outcome, text_string(&expected));
        assert_int_equal(outcome->last_line, lines);
        text_free(&sql);
        text_free(&expected);
        text_free(&file);
    }
}

/* In one of the two rounds, a surrogate pair straddles the edge of each read. */
static void utf16_becomes_utf8(void **state)
{
    (void)state;
    static const struct span emoji = {"\x3D\xD8\x4D\xDC", 4};
    for (int round = 0; round < 2; round++) {
        struct text file = {0};
        encode(&file, UTF16_LE, round == 0 ? ROWS "('" : ROWS " ('");
        for (int i = 0; i < 20000; i++)
            text_add_span(&file, emoji);
        for (const char *c = "',1,'?');"; *c; c++)
            text_add_span(&file, *c == '?' ? emoji : (struct span){(const char[]){*c, '\0'}, 2});
        save((struct span){file.bytes, file.length}, false);
        assert_rows(read_file(NULL, NULL), "1,\"\\xf0\\x9f\\x91\\x8d\"");
        text_free(&file);
    }
}

static int make_file(void **state)
{
    (void)state;
    return close(mkstemp(path));
}

static int remove_file(void **state)
{
    (void)state;
    return unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_what_dump_tools_and_editors_write),
        cmocka_unit_test(it_refuses_what_would_give_wrong_rows),
        cmocka_unit_test(wanted_values_have_a_size_limit_and_skipped_ones_do_not),
        cmocka_unit_test(it_names_the_tables_that_the_dump_has),
        cmocka_unit_test(a_table_requested_twice_gets_the_rows_twice),
        cmocka_unit_test(an_error_from_the_callback_stops_the_reader),
        cmocka_unit_test(a_dump_cut_anywhere_is_refused_or_loses_no_row),
        cmocka_unit_test(random_rows_come_back_from_every_encoding),
        cmocka_unit_test(utf16_becomes_utf8),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
