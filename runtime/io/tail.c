/* What following a file needs: to open exactly the regular file that was named, and to hear of
 * changes. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "ccm/task.h"

/* Without O_NONBLOCK, opening a FIFO waits for a writer. */
#define READING (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* Fails if any part of the absolute `path` is a link, so that none can be put in after a check. */
static int open_without_links(const char *path) {
#ifdef O_NOFOLLOW_ANY
  return open(path, READING | O_NOFOLLOW_ANY);
#else
  int fd = open("/", O_PATH | O_CLOEXEC);
  while (fd >= 0 && *path == '/') {
    char name[NAME_MAX + 2] = "";
    size_t length = strcspn(++path, "/");
    memcpy(name, path, length <= NAME_MAX ? length : NAME_MAX + 1);
    path += length;
    int flags = *path == '/' ? O_PATH | O_DIRECTORY | O_CLOEXEC : READING;
    int inner = openat(fd, name, flags | O_NOFOLLOW), error = errno;
    close(fd);
    fd = inner, errno = error;
  }
  return fd;
#endif
}

static void release_file(void *object) {
  if (*(int *)object > 0) close(*(int *)object);
  free(object);
}

static const ccm_type file_type;

/* read(offset, size) -> up to that many bytes */
static int file_read(lua_State *L) {
  int fd = *(int *)ccm_handle_check(L, 1, &file_type);
  off_t offset = (off_t)luaL_checkinteger(L, 2);
  size_t wanted = (size_t)luaL_checkinteger(L, 3);
  luaL_Buffer bytes;
  ssize_t size = pread(fd, luaL_buffinitsize(L, &bytes, wanted), wanted, offset);
  if (size < 0) return ccm_push_errno(L);
  luaL_pushresultsize(&bytes, (size_t)size);
  return 1;
}

/* status() -> size, links, inode */
static int file_status(lua_State *L) {
  struct stat info;
  if (fstat(*(int *)ccm_handle_check(L, 1, &file_type), &info) != 0) return ccm_push_errno(L);
  lua_pushinteger(L, info.st_size);
  lua_pushinteger(L, (lua_Integer)info.st_nlink);
  lua_pushinteger(L, (lua_Integer)info.st_ino);
  return 3;
}

static int file_descriptor(lua_State *L) {
  lua_pushinteger(L, *(int *)ccm_handle_check(L, 1, &file_type));
  return 1;
}

static const ccm_type file_type = {
    "file",
    (const luaL_Reg[]){
        {"read", file_read}, {"status", file_status}, {"descriptor", file_descriptor}, {0}},
    sizeof(int), release_file};

/* open(real_path) -> file */
static int tail_open(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  int *fd = ccm_handle_new(L, &file_type);
  struct stat info;
  *fd = open_without_links(path);
  if (*fd < 0 || fstat(*fd, &info) != 0) return ccm_push_errno(L);
  if (S_ISREG(info.st_mode)) return 1;
  ccm_handle_close(L, -1);
  return ccm_push_failure(L, UV_EFTYPE);
}

typedef struct {
  uv_fs_event_t handle;
  bool only_names, changed;
  ccm_condition change;
} watcher;

static void on_change(uv_fs_event_t *handle, const char *name, int events, int error) {
  (void)name, (void)error;
  watcher *self = (watcher *)handle;
  if (self->only_names && events == UV_CHANGE) return;
  self->changed = true;
  ccm_notify(&self->change);
}

static void on_closed(uv_handle_t *handle) {
  free(handle);
}

static void release_watcher(void *object) {
  watcher *self = object;
  ccm_notify(&self->change);
  uv_close((uv_handle_t *)&self->handle, on_closed);
}

static const ccm_type watcher_type;

static int finish_wait(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  watcher *self = ccm_handle_get(L, 1, &watcher_type);
  if (self != NULL && !self->changed) return ccm_wait(L, &self->change, CCM_FOREVER, finish_wait);
  if (self != NULL) self->changed = false;
  lua_pushboolean(L, self != NULL);
  return 1;
}

/* wait() -> true after a change, false once it is closed */
static int watcher_wait(lua_State *L) {
  return finish_wait(L, LUA_OK, 0);
}

static const ccm_type watcher_type = {"watcher", (const luaL_Reg[]){{"wait", watcher_wait}, {0}},
                                      sizeof(watcher), release_watcher};

/* watch(path, only_names) -> watcher */
static int tail_watch(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  bool only_names = lua_toboolean(L, 2);
  watcher *self = ccm_handle_new(L, &watcher_type);
  self->only_names = only_names;
  uv_fs_event_init(uv_default_loop(), &self->handle);
  int error = uv_fs_event_start(&self->handle, on_change, path, 0);
  if (error == 0) return 1;
  ccm_handle_close(L, -1);
  return ccm_push_failure(L, error);
}

int luaopen_native_tail(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", tail_open}, {"watch", tail_watch}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
