#include "pmond/job_store.h"

#include "common/files.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

struct JobStore {
    char *path;
    int64_t most_bytes;
    sqlite3 *database; /* NULL until it can be opened */
    bool is_failing;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* With its lock held, SQLite needs no shared memory, and so can be read on a full disk. */
static const char settings[] =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
    "PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304;";

static const char schema[] =
    "BEGIN;"
    "CREATE TABLE parts (key INTEGER PRIMARY KEY, id TEXT, owner INTEGER, from_s REAL, to_s REAL, "
    "record TEXT);"
    "CREATE INDEX parts_by_id ON parts (id);"
    "CREATE INDEX parts_by_time ON parts (to_s, from_s, owner, id);"
    "CREATE TABLE losses (part INTEGER, id TEXT, owner INTEGER, from_s REAL, to_s REAL, cause TEXT,"
    " process TEXT, uid INTEGER, lost_s REAL);"
    "CREATE INDEX losses_by_part ON losses (part);"
    "CREATE TRIGGER part_dropped AFTER DELETE ON parts BEGIN DELETE FROM losses WHERE part = "
    "old.key; END;"
    "PRAGMA user_version = 1; COMMIT;";

static sqlite3_stmt *prepare(const JobStore *store, const char *text)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(store->database, text, -1, &statement, NULL);
    return statement;
}

static bool execute(const JobStore *store, const char *text)
{
    return sqlite3_exec(store->database, text, NULL, NULL, NULL) == SQLITE_OK;
}

/* Or -1. */
static int64_t ask_number(const JobStore *store, const char *text)
{
    g_autoptr(sqlite3_stmt) statement = prepare(store, text);
    return sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : -1;
}

/* It is opened anew for the next use, which also undoes what was begun. */
static bool give_up(JobStore *store, const char *why)
{
    int code = sqlite3_errcode(store->database);
    if (!store->is_failing)
        g_message("cannot keep jobs in %s: %s", store->path,
                  why ? why : sqlite3_errmsg(store->database));
    store->is_failing = true;
    g_clear_pointer(&store->database, sqlite3_close_v2);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        file_set_aside(store->path);
    return false;
}

static bool connect_to(JobStore *store)
{
    if (store->database)
        return true;
    /* It names processes and users' jobs. SQLite gives its log the same mode. */
    fd_close(&(int){open(store->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)});
    if (sqlite3_open(store->path, &store->database) != SQLITE_OK || !execute(store, settings))
        return give_up(store, NULL);
    int64_t version = ask_number(store, "PRAGMA user_version");
    return version > FORMAT_VERSION
               ? give_up(store, "a newer pmond wrote it")
               : version == FORMAT_VERSION || execute(store, schema) || give_up(store, NULL);
}

JobStore *job_store_open(const char *path, int64_t most_bytes)
{
    return g_memdup2(&(JobStore){g_strdup(path), most_bytes, NULL, false}, sizeof(JobStore));
}

void job_store_close(JobStore *store)
{
    sqlite3_close_v2(store->database);
    g_free(store->path);
    g_free(store);
}

static void bind_text(sqlite3_stmt *statement, int place, const char *text)
{
    sqlite3_bind_text(statement, place, text && *text ? text : NULL, -1, SQLITE_TRANSIENT);
}

/* Both tables begin with these. */
static void bind_part(sqlite3_stmt *statement, const JobPart *part, int64_t key, double from_s,
                      double to_s)
{
    sqlite3_reset(statement);
    if (key)
        sqlite3_bind_int64(statement, 1, key);
    bind_text(statement, 2, part->id);
    sqlite3_bind_int64(statement, 3, part->uid);
    sqlite3_bind_double(statement, 4, from_s);
    sqlite3_bind_double(statement, 5, to_s);
}

/* Returns its key, or 0. */
static int64_t write_part(const JobStore *store, const JobPart *part)
{
    g_autoptr(json_t) record = job_part_to_json(part);
    g_autofree char *text = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(13));
    g_autoptr(sqlite3_stmt) old = prepare(store, "DELETE FROM parts WHERE key = ?"),
                            row = prepare(store, "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)"),
                            loss_row = prepare(
                                store, "INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    sqlite3_bind_int64(old, 1, part->key);
    bind_part(row, part, part->key, part->from_s, part->to_s);
    bind_text(row, 6, text);
    if (sqlite3_step(old) != SQLITE_DONE || sqlite3_step(row) != SQLITE_DONE)
        return 0;
    int64_t key = sqlite3_last_insert_rowid(store->database);
    for (guint i = 0; *part->id && i < part->losses->len; i++) {
        const JobLoss *loss = ARRAY_AT(JobLoss, part->losses, i);
        bind_part(loss_row, part, key, loss->from_s, loss->to_s);
        bind_text(loss_row, 6, loss->cause);
        bind_text(loss_row, 7, loss->process);
        sqlite3_bind_int64(loss_row, 8, loss->uid);
        sqlite3_bind_double(loss_row, 9, loss->lost_s);
        if (sqlite3_step(loss_row) != SQLITE_DONE)
            return 0;
    }
    return key;
}

/* Freed pages are used again, so the file stops growing. Some room is left for the log. */
static bool drop_oldest(const JobStore *store)
{
    while (ask_number(store, "SELECT (page_count - freelist_count) * page_size FROM "
                             "pragma_page_count, pragma_freelist_count, pragma_page_size") >
           store->most_bytes - store->most_bytes / 16) {
        if (!execute(
                store,
                "DELETE FROM parts WHERE key IN (SELECT key FROM parts ORDER BY to_s LIMIT 64)"))
            return false;
        if (!sqlite3_changes(store->database))
            break;
    }
    return true;
}

bool job_store_write(JobStore *store, const GPtrArray *parts)
{
    if (!connect_to(store))
        return false;
    g_autofree int64_t *keys = g_new0(int64_t, parts->len);
    bool is_written = execute(store, "BEGIN");
    for (guint i = 0; is_written && i < parts->len; i++)
        is_written = (keys[i] = write_part(store, parts->pdata[i])) != 0;
    if (!is_written || !drop_oldest(store) || !execute(store, "COMMIT"))
        return give_up(store, NULL);
    for (guint i = 0; i < parts->len; i++)
        ((JobPart *)parts->pdata[i])->key = keys[i];
    store->is_failing = false;
    return true;
}

static json_t *cell_of(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    return type == SQLITE_INTEGER ? json_integer(sqlite3_column_int64(statement, column))
           : type == SQLITE_FLOAT ? json_measure(sqlite3_column_double(statement, column))
                                  : json_text((const char *)sqlite3_column_text(statement, column));
}

#define MATCHING                                                                                   \
    " WHERE to_s >= ?1 AND from_s <= ?2 AND (?3 < 0 OR owner = ?3) AND (?4 OR id IS NOT NULL) "

/* Each row is an object, by the names of its columns. */
static json_t *select_rows(JobStore *store, const char *text, const JobQuery *query, int most)
{
    if (!connect_to(store))
        return NULL;
    g_autoptr(sqlite3_stmt) statement = prepare(store, text);
    sqlite3_bind_double(statement, 1, query->from_s);
    sqlite3_bind_double(statement, 2, query->to_s);
    sqlite3_bind_int64(statement, 3, query->uid);
    sqlite3_bind_int(statement, 4, query->takes_programs);
    sqlite3_bind_int(statement, 5, most);
    sqlite3_bind_int(statement, 7, query->hides_others);
    if (query->id)
        bind_text(statement, 6, query->id);
    g_autoptr(json_t) rows = json_array();
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            json_object_set_new(row, sqlite3_column_name(statement, i), cell_of(statement, i));
        json_array_append_new(rows, row);
    }
    if (status == SQLITE_DONE)
        return g_steal_pointer(&rows);
    give_up(store, NULL);
    return NULL;
}

json_t *job_store_read(JobStore *store, const JobQuery *query, int most)
{
    g_autoptr(json_t) rows = select_rows(
        store,
        query->id ? "SELECT key, record FROM parts INDEXED BY parts_by_id" MATCHING
                    "AND id >= ?6 AND id < ?6 || '/' AND (id = ?6 OR id > ?6 || '.') ORDER BY to_s "
                    "DESC LIMIT ?5"
                  : "SELECT key, record FROM parts" MATCHING "ORDER BY to_s DESC LIMIT ?5",
        query, most);
    json_t *parts = rows ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_t *part = json_loads(member_text(row, "record"), 0, NULL);
        json_object_set(part, "key", json_object_get(row, "key"));
        json_array_append_new(parts, part);
    }
    return parts;
}

json_t *job_store_harm(JobStore *store, const JobQuery *query)
{
    return json_pack(
        "{so so so}", "culprits",
        select_rows(store,
                    "SELECT cause, process, uid, count(DISTINCT id) AS jobs, total(lost_s) AS "
                    "lost_s FROM losses" MATCHING
                    "GROUP BY 1, iif(?7 AND uid != ?3, process IS NULL, process), "
                    "iif(?7 AND uid != ?3, -1, uid) ORDER BY 5 DESC LIMIT ?5",
                    query, 64),
        "losses",
        select_rows(store,
                    "SELECT id, cause, process, uid, from_s, lost_s FROM losses" MATCHING
                    "ORDER BY lost_s DESC LIMIT ?5",
                    query, 1000),
        "jobs",
        select_rows(store, "SELECT id FROM parts" MATCHING "ORDER BY to_s DESC LIMIT ?5", query,
                    1000));
}
