#!/bin/sh
# Runs the tests on each kind of server and with both client libraries. `./dev test --matrix` calls
# it, with ctest's options. The servers that Debian lacks come from conda-forge.
set -eu
cd "$(dirname "$0")/.."
servers=$PWD/build-matrix

command -v micromamba >/dev/null || {
    echo "The matrix needs micromamba, to install servers into $servers" >&2
    exit 2
}

# Takes a folder's name, and the packages for it.
fetch() {
    folder=$servers/$1
    shift
    [ -e "$folder.done" ] ||
        micromamba create -qy -p "$folder" --override-channels -c conda-forge "$@"
    touch "$folder.done"
}

fetch redis-8 redis-server=8
fetch valkey valkey-server
fetch mysql-8.4 mysql-server=8.4 mysql-client=8.4
fetch mysql-9 mysql-server=9 mysql-client=9 mysql-devel=9

echo "Debian's Redis, MariaDB and Connector/C"
./dev test "$@"

echo "Redis 8, MySQL 8.4 and Connector/C"
REDIS_SERVER=$servers/redis-8/bin/redis-server MYSQLD=$servers/mysql-8.4/bin/mysqld ./dev test "$@"

echo "Valkey, MySQL 9 and Oracle's library"
mkdir -p "$servers/pkgconfig" # without the other libraries that came along
ln -sf "$servers/mysql-9/lib/pkgconfig/mysqlclient.pc" "$servers/pkgconfig"
REDIS_SERVER=$servers/valkey/bin/valkey-server MYSQLD=$servers/mysql-9/bin/mysqld \
    PKG_CONFIG_PATH=$servers/pkgconfig LDFLAGS=-Wl,-rpath,$servers/mysql-9/lib \
    CHECKED_BUILD=build-matrix/oracle ./dev test "$@"
ldd build-matrix/oracle/likesync | grep "$servers/mysql-9/lib/libmysqlclient"
