/* Starts, stops and reaps named tasks. However one of them ends, the others go on. */
#include <stdlib.h>

#include "ccm/handle.h"
#include "ccm/task.h"
#include "core/core.h"

typedef struct {
  ccm_task *parent; /* the task that made the supervisor, which closes with it */
  ccm_link running, ended;
  ccm_condition reapable;
} supervisor;

/* A userdata with its name and its task as user values, kept under its name by the supervisor. */
typedef struct {
  supervisor *owner;
  ccm_task *task;
  ccm_link link;
} charge;

enum { NAME = 1, TASK };

static void on_ended(void *data) {
  charge *self = data;
  ccm_list_append(&self->owner->ended, &self->link);
  ccm_notify(&self->owner->reapable);
}

static void disown(charge *self) {
  ccm_list_remove(&self->link);
  ccm_task_observe(self->task, NULL, NULL);
}

/* The tasks themselves end with their parent. */
static void release(void *object) {
  supervisor *self = object;
  while (!ccm_list_empty(&self->running)) disown(CCM_OWNER(self->running.next, charge, link));
  while (!ccm_list_empty(&self->ended)) disown(CCM_OWNER(self->ended.next, charge, link));
  ccm_notify(&self->reapable);
  free(self);
}

static int supervisor_start(lua_State *L);
static int supervisor_stop(lua_State *L);
static int supervisor_reap(lua_State *L);

static const ccm_type supervisor_type = {
    "supervisor",
    (const luaL_Reg[]){
        {"start", supervisor_start}, {"stop", supervisor_stop}, {"reap", supervisor_reap}, {0}},
    sizeof(supervisor), release};

/* Takes the charge on top of the stack out of the table below it. */
static void forget(lua_State *L) {
  charge *self = lua_touserdata(L, -1);
  disown(self);
  lua_getiuservalue(L, -1, NAME);
  lua_pushnil(L);
  lua_rawset(L, -4);
  lua_pushnil(L);
  lua_rawsetp(L, -3, self);
}

static int supervisor_stop(lua_State *L) {
  ccm_handle_check(L, 1, &supervisor_type);
  lua_getiuservalue(L, 1, 1);
  if (lua_getfield(L, -1, luaL_checkstring(L, 2)) == LUA_TNIL) return 0;
  forget(L);
  ccm_task_cancel(((charge *)lua_touserdata(L, -1))->task);
  return 0;
}

static int supervisor_start(lua_State *L) {
  supervisor *owner = ccm_handle_check(L, 1, &supervisor_type);
  luaL_checktype(L, 3, LUA_TFUNCTION);
  supervisor_stop(L);
  lua_settop(L, 3);
  lua_getiuservalue(L, 1, 1);
  charge *self = lua_newuserdatauv(L, sizeof *self, TASK);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, NAME);
  lua_pushvalue(L, 3);
  *self = (charge){.owner = owner, .task = ccm_task_spawn(L, owner->parent)};
  lua_setiuservalue(L, -2, TASK);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, -3, self);
  lua_setfield(L, -2, lua_tostring(L, 2));
  ccm_list_append(&owner->running, &self->link);
  ccm_task_observe(self->task, on_ended, self);
  return 0;
}

static int finish_reap(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  supervisor *self = ccm_handle_check(L, 1, &supervisor_type);
  if (ccm_list_empty(&self->ended)) return ccm_wait(L, &self->reapable, CCM_FOREVER, finish_reap);
  lua_getiuservalue(L, 1, 1);
  lua_rawgetp(L, -1, CCM_OWNER(self->ended.next, charge, link));
  forget(L);
  lua_getiuservalue(L, -1, NAME);
  lua_getiuservalue(L, -2, TASK);
  return 2;
}

static int supervisor_reap(lua_State *L) {
  return finish_reap(L, LUA_OK, 0);
}

static int supervisor_new(lua_State *L) {
  supervisor *self = ccm_handle_new(L, &supervisor_type);
  self->parent = ccm_task_current();
  ccm_handle_tie(L, -1, ccm_task_handles());
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

int luaopen_native_supervisor(lua_State *L) {
  static const luaL_Reg functions[] = {{"new", supervisor_new}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
