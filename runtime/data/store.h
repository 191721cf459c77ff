/* What the files of native.store share. In each of its functions a database is the first argument.
 */
#ifndef CCM_DATA_STORE_H
#define CCM_DATA_STORE_H

#include <lauxlib.h>
#include <sqlite3.h>

/* The statement for `sql`, with the arguments from index `first` on bound to it. NULL on failure.
 */
sqlite3_stmt *ccm_store_begin(lua_State *L, const char *sql, int first);

/* Ends the use of a statement, which may be NULL. Returns `results` if `status` is no error, and
 * else pushes nil and a message. */
int ccm_store_end(lua_State *L, sqlite3_stmt *statement, int status, int results);

/* log.c */
extern const luaL_Reg ccm_log_functions[];

#endif
