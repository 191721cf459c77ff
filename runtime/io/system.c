/* Facts about this process and its machine. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "core/core.h"

extern char **environ;

static int push_path(lua_State *L, int (*get)(char *path, size_t *size)) {
  char path[PATH_MAX];
  size_t size = sizeof path;
  int error = get(path, &size);
  if (error != 0) return ccm_push_failure(L, error);
  lua_pushlstring(L, path, size);
  return 1;
}

static int system_cwd(lua_State *L) {
  return push_path(L, uv_cwd);
}

static int system_executable(lua_State *L) {
  return push_path(L, uv_exepath);
}

static int system_home(lua_State *L) {
  return push_path(L, uv_os_homedir);
}

static int system_environment(lua_State *L) {
  lua_newtable(L);
  for (char **entry = environ; *entry != NULL; entry++) {
    const char *equals = strchr(*entry, '=');
    if (equals == NULL) continue;
    lua_pushlstring(L, *entry, (size_t)(equals - *entry));
    lua_pushstring(L, equals + 1);
    lua_rawset(L, -3);
  }
  return 1;
}

static int system_setenv(lua_State *L) {
  const char *name = luaL_checkstring(L, 1), *value = luaL_optstring(L, 2, NULL);
  int error = value != NULL ? uv_os_setenv(name, value) : uv_os_unsetenv(name);
  return error != 0 ? luaL_error(L, "cannot set %s: %s", name, uv_strerror(error)) : 0;
}

static int system_is_alive(lua_State *L) {
  lua_Integer pid = luaL_checkinteger(L, 1);
  lua_pushboolean(L, pid > 0 && pid <= INT_MAX && uv_kill((int)pid, 0) == 0);
  return 1;
}

static int system_random(lua_State *L) {
  char bytes[256];
  size_t size = (size_t)luaL_checkinteger(L, 1);
  luaL_argcheck(L, size <= sizeof bytes, 1, "at most 256");
  int error = uv_random(NULL, NULL, bytes, size, 0, NULL);
  if (error != 0) return luaL_error(L, "no random bytes: %s", uv_strerror(error));
  lua_pushlstring(L, bytes, size);
  return 1;
}

static int system_raise_file_limit(lua_State *L) {
  struct rlimit files;
  rlim_t wanted = (rlim_t)luaL_checkinteger(L, 1);
  getrlimit(RLIMIT_NOFILE, &files);
  if (wanted > files.rlim_cur) files.rlim_cur = wanted < files.rlim_max ? wanted : files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  lua_pushinteger(L, (lua_Integer)(files.rlim_cur < wanted ? files.rlim_cur : wanted));
  return 1;
}

static int system_redirect_stderr(lua_State *L) {
  int fd = open(luaL_checkstring(L, 1), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (fd < 0) return ccm_push_errno(L);
  dup2(fd, STDERR_FILENO);
  close(fd);
  lua_pushboolean(L, true);
  return 1;
}

int luaopen_native_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"cwd", system_cwd},
                                       {"executable", system_executable},
                                       {"home", system_home},
                                       {"environment", system_environment},
                                       {"setenv", system_setenv},
                                       {"is_alive", system_is_alive},
                                       {"random", system_random},
                                       {"redirect_stderr", system_redirect_stderr},
                                       {"raise_file_limit", system_raise_file_limit},
                                       {0}};
  luaL_newlib(L, functions);
  uv_utsname_t machine = {0};
  uv_os_uname(&machine);
  lua_pushstring(L, machine.sysname);
  lua_setfield(L, -2, "os");
  lua_pushinteger(L, getpid());
  lua_setfield(L, -2, "pid");
  lua_pushinteger(L, geteuid());
  lua_setfield(L, -2, "user");
  return 1;
}
