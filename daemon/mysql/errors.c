#include "mysql/errors.h"

enum error_kind db_classify(unsigned code)
{
    switch (code) {
    case 1205: /* lock wait timeout */
    case 1213: /* deadlock */
    case 1020: /* MariaDB: the row has changed since the snapshot */
        return ERROR_CONFLICT;
    case DB_DUPLICATE_KEY:
    case 1216: /* foreign key, where the user may not see the other table */
    case 1217:
    case 1451: /* foreign key */
    case 1452:
    case 1264: /* out of range */
    case 1690:
    case 1292: /* wrong value */
    case 1366:
    case 1406: /* too long */
    case 1526: /* no partition for the value */
    case 1644: /* a trigger's SIGNAL */
    case 3819: /* CHECK, in MySQL */
    case 4025: /* CHECK, in MariaDB */
        return ERROR_REFUSED;
    case DB_NO_SUCH_TABLE:
        return ERROR_SCHEMA;
    default:
        return ERROR_SERVER;
    }
}

bool db_code_denies_access(unsigned code)
{
    return code == 1142 || code == 1143; /* to a table, to a column */
}

bool db_code_is_clients(unsigned code)
{
    return code >= 2000 && code < 3000;
}

bool db_code_quotes_no_value(unsigned code)
{
    switch (code) {
    case DB_NO_SUCH_TABLE:
    case 1054: /* no such column */
    case 1364: /* no default */
    case 1114: /* the table is full */
    case 1290: /* read-only */
    case 1836:
    case 1451: /* foreign key */
    case 1452:
        return true;
    default:
        return db_classify(code) == ERROR_CONFLICT || db_code_denies_access(code) ||
               db_code_is_clients(code);
    }
}
