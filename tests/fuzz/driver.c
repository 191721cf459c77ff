/* libFuzzer inside the real ccm, as an iterator over inputs.
 *
 * libFuzzer wants to call the target, and Lua cannot yield across such a call. So it gets a thread,
 * which takes turns with the main one, and a target may wait like any other task. Lua's own code is
 * not instrumented by the compiler: a line hook counts its edges. */
#include <errno.h>
#include <lauxlib.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { EDGES = 1 << 15, MAX_ARGUMENTS = 32 };

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8_t *, size_t));

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t edges[EDGES];
static uint32_t previous_line;

static uv_sem_t input_ready, input_done;
static const uint8_t *input;
static size_t input_size;
static char *arguments[MAX_ARGUMENTS + 1];
static int argument_count;

__attribute__((no_sanitize("address", "undefined", "coverage"))) static void count_line(
    lua_State *L, lua_Debug *where) {
  lua_getinfo(L, "S", where);
  /* No address goes into it, so that an edge is the same in every run. */
  uint32_t line = (uint32_t)where->srclen * 7919 + (uint32_t)where->linedefined * 104729;
  line = (line + (uint32_t)where->currentline) * 2654435761U >> 16;
  uint8_t *edge = &edges[(line ^ previous_line) % EDGES];
  *edge += *edge < UINT8_MAX;
  previous_line = line >> 1;
}

static int hand_over(const uint8_t *data, size_t size) {
  input = data;
  input_size = size;
  uv_sem_post(&input_ready);
  uv_sem_wait(&input_done);
  return 0;
}

static void drive(void *unused) {
  (void)unused;
  char **argv = arguments;
  exit(LLVMFuzzerRunDriver(&argument_count, &argv, hand_over));
}

static int next_input(lua_State *L) {
  if (input != NULL) uv_sem_post(&input_done);
  uv_sem_wait(&input_ready);
  previous_line = 0;
  lua_pushlstring(L, (const char *)input, input_size);
  return 1;
}

/* inputs(...) starts libFuzzer with that command line. It ends the program when it has finished. */
static int fuzz_inputs(lua_State *L) {
  luaL_argcheck(L, lua_gettop(L) <= MAX_ARGUMENTS, MAX_ARGUMENTS, "too many arguments");
  for (; argument_count < lua_gettop(L); argument_count++) {
    arguments[argument_count] = strdup(luaL_checkstring(L, argument_count + 1));
  }
  uv_thread_t thread;
  if (uv_sem_init(&input_ready, 0) != 0 || uv_sem_init(&input_done, 0) != 0 ||
      uv_thread_create(&thread, drive, NULL) != 0) {
    return luaL_error(L, "cannot start libFuzzer's thread");
  }
  sigset_t timeouts; /* libFuzzer looks for a hang only if its own thread gets the signal */
  sigemptyset(&timeouts);
  sigaddset(&timeouts, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &timeouts, NULL);
  lua_pushcfunction(L, next_input);
  return 1;
}

/* cover() counts the lines of the calling task, and of those that it starts from now on. */
static int fuzz_cover(lua_State *L) {
  lua_sethook(L, count_line, LUA_MASKLINE, 0);
  return 0;
}

/* fail() has libFuzzer save the current input, and stop. */
static int fuzz_fail(lua_State *L) {
  (void)L;
  abort();
}

/* connect(port) gives the descriptor of a connection to a server on loopback. */
static int fuzz_connect(lua_State *L) {
  struct sockaddr_in server;
  uv_ip4_addr("127.0.0.1", (int)luaL_checkinteger(L, 1), &server);
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (fd < 0 || connect(fd, (struct sockaddr *)&server, sizeof server) != 0) {
    return luaL_error(L, "cannot reach the server: %s", strerror(errno));
  }
  lua_pushinteger(L, fd);
  return 1;
}

/* stop_sending(descriptor) closes one half of it, so that a server need not wait for more. */
static int fuzz_stop_sending(lua_State *L) {
  shutdown((int)luaL_checkinteger(L, 1), SHUT_WR);
  return 0;
}

int luaopen_fuzz(lua_State *L) {
  static const luaL_Reg functions[] = {{"inputs", fuzz_inputs},
                                       {"cover", fuzz_cover},
                                       {"fail", fuzz_fail},
                                       {"connect", fuzz_connect},
                                       {"stop_sending", fuzz_stop_sending},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
