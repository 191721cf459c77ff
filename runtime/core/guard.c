/* Stops a script that computes without waiting, or takes too much memory.
 *
 * A hook that is always on would slow every loop. Instead a timer counts CPU time, so it is silent
 * while ccm waits, and its signal installs the hook only once a limit has been passed. */
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "core/core.h"

enum { TICKS_A_SECOND = 10, MEBIBYTE = 1 << 20 };

static lua_State *volatile running;
static const char *volatile complaint;
static volatile sig_atomic_t ticks, tick_limit;
static size_t bytes_used, byte_limit, last_refused;
static char cpu_complaint[128], memory_complaint[128];

static void interrupt(lua_State *L, lua_Debug *unused) {
  (void)unused;
  if (complaint == NULL) {
    lua_sethook(L, NULL, 0, 0); /* a coroutine that inherited the hook */
  } else if (L == running && lua_isyieldable(L)) {
    lua_yield(L, 0);
  } else {
    luaL_error(L, "%s", complaint);
  }
}

static void complain(const char *text) {
  lua_State *thread = running;
  if (thread == NULL) return;
  complaint = text;
  lua_sethook(thread, interrupt, LUA_MASKCOUNT, 1); /* Lua allows this in a signal handler */
}

static void on_tick(int signal_number) {
  (void)signal_number;
  if (running == NULL || tick_limit == 0 || ++ticks <= tick_limit) return;
  complain(cpu_complaint);
  if (ticks > tick_limit + TICKS_A_SECOND) { /* no hook reaches into one slow string.find */
    bool said = write(STDERR_FILENO, "ccm: ", 5) > 0 &&
                write(STDERR_FILENO, cpu_complaint, strlen(cpu_complaint)) > 0 &&
                write(STDERR_FILENO, "\n", 1) > 0;
    (void)said;
    ccm_shutdown_abort();
  }
}

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  if (block == NULL) old_size = 0; /* Lua passes a type tag instead */
  if (size == 0) {
    free(block);
    bytes_used -= old_size;
    return NULL;
  }
  bool too_much = byte_limit != 0 && size > old_size && bytes_used - old_size + size > byte_limit;
  /* After a refusal Lua either collects garbage and asks for the same again, or gives up. */
  if (last_refused != 0 && (too_much || size != last_refused)) complain(memory_complaint);
  if (too_much && running != NULL) {
    last_refused = size;
    return NULL;
  }
  void *moved = realloc(block, size);
  if (moved != NULL) bytes_used += size - old_size;
  last_refused = 0;
  return moved;
}

lua_State *ccm_guard_new_state(void) {
  lua_State *L = lua_newstate(allocate, NULL);
  if (L == NULL) ccm_shutdown_abort();
  return L;
}

void ccm_guard_enter(lua_State *thread) {
  ticks = 0;
  running = thread;
}

const char *ccm_guard_leave(void) {
  lua_State *thread = running;
  running = NULL;
  const char *passed = last_refused != 0 ? memory_complaint : complaint;
  if (passed == NULL) return NULL;
  complaint = NULL;
  last_refused = byte_limit = 0; /* the report needs memory too */
  lua_sethook(thread, NULL, 0, 0);
  return passed;
}

static int guard_limit(lua_State *L) {
  double seconds = luaL_checknumber(L, 1), mebibytes = luaL_checknumber(L, 2);
  luaL_argcheck(L, seconds >= 0 && seconds <= 1e8, 1, "out of range");
  luaL_argcheck(L, mebibytes >= 0 && mebibytes <= 1e8, 2, "out of range");
  snprintf(cpu_complaint, sizeof cpu_complaint,
           "the script computed for %gs without waiting (--cpu-limit raises this limit)", seconds);
  snprintf(memory_complaint, sizeof memory_complaint,
           "the script needed over %g MiB of memory (--memory-limit raises this limit)", mebibytes);
  tick_limit = seconds > 0 ? (int)(seconds * TICKS_A_SECOND) + 1 : 0;
  byte_limit = (size_t)(mebibytes * MEBIBYTE);

  struct timeval tick = {.tv_usec = 1000000 / TICKS_A_SECOND};
  sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){tick, tick}, NULL);
  return 0;
}

int luaopen_native_guard(lua_State *L) {
  static const luaL_Reg functions[] = {{"limit", guard_limit}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
