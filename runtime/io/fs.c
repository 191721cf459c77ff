/* The file operations that Lua's io and os lack. All are synchronous. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "core/core.h"

static const char *check_path(lua_State *L, int index) {
  size_t size;
  const char *path = luaL_checklstring(L, index, &size);
  luaL_argcheck(L, strlen(path) == size, index, "the path holds a NUL byte");
  return path;
}

static void set_integer(lua_State *L, const char *field, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, field);
}

static const char *type_name(uint64_t mode) {
  if (S_ISREG(mode)) return "file";
  if (S_ISDIR(mode)) return "folder";
  if (S_ISLNK(mode)) return "link";
  return S_ISSOCK(mode) ? "socket" : "other";
}

static int fs_stat(lua_State *L) {
  uv_fs_t request;
  int error =
      (lua_toboolean(L, 2) ? uv_fs_lstat : uv_fs_stat)(NULL, &request, check_path(L, 1), NULL);
  uv_stat_t info = request.statbuf;
  uv_fs_req_cleanup(&request);
  if (error != 0) return ccm_push_failure(L, error);
  lua_createtable(L, 0, 7);
  lua_pushstring(L, type_name(info.st_mode));
  lua_setfield(L, -2, "type");
  lua_pushnumber(L, (double)info.st_mtim.tv_sec + (double)info.st_mtim.tv_nsec / 1e9);
  lua_setfield(L, -2, "modified");
  set_integer(L, "size", info.st_size);
  set_integer(L, "mode", info.st_mode & 07777);
  set_integer(L, "owner", info.st_uid);
  set_integer(L, "device", info.st_dev);
  set_integer(L, "inode", info.st_ino);
  return 1;
}

static int fs_realpath(lua_State *L) {
  char real[PATH_MAX];
  if (realpath(check_path(L, 1), real) == NULL) return ccm_push_errno(L);
  lua_pushstring(L, real);
  return 1;
}

static int fs_list(lua_State *L) {
  uv_fs_t request;
  int count = uv_fs_scandir(NULL, &request, check_path(L, 1), 0, NULL);
  lua_newtable(L);
  uv_dirent_t entry;
  for (int i = 1; count > 0 && uv_fs_scandir_next(&request, &entry) == 0; i++) {
    lua_pushstring(L, entry.name);
    lua_rawseti(L, -2, i);
  }
  uv_fs_req_cleanup(&request);
  return count < 0 ? ccm_push_failure(L, count) : 1;
}

static int fs_mkdir(lua_State *L) {
  if (mkdir(check_path(L, 1), (mode_t)luaL_checkinteger(L, 2)) != 0) return ccm_push_errno(L);
  lua_pushboolean(L, true);
  return 1;
}

/* Makes an empty file with the given mode from its first moment. Fails if the name is taken. */
static int fs_create(lua_State *L) {
  int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  int fd = open(check_path(L, 1), flags, (mode_t)luaL_checkinteger(L, 2));
  if (fd < 0) return ccm_push_errno(L);
  close(fd);
  lua_pushboolean(L, true);
  return 1;
}

static void release_lock(void *object) {
  if (*(int *)object > 0) close(*(int *)object);
  free(object);
}

/* The kernel drops the lock when its holder dies, so none is ever stale. */
static int fs_lock(lua_State *L) {
  static const ccm_type lock_type = {"lock", NULL, sizeof(int), release_lock};
  const char *path = check_path(L, 1);
  int *fd = ccm_handle_new(L, &lock_type);
  *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (*fd >= 0 && flock(*fd, LOCK_EX | LOCK_NB) == 0) return 1;
  int error = uv_translate_sys_error(errno);
  ccm_handle_close(L, -1);
  return ccm_push_failure(L, error);
}

int luaopen_native_fs(lua_State *L) {
  static const luaL_Reg functions[] = {{"stat", fs_stat},
                                       {"realpath", fs_realpath},
                                       {"list", fs_list},
                                       {"mkdir", fs_mkdir},
                                       {"create", fs_create},
                                       {"lock", fs_lock},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
