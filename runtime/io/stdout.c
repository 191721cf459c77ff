/* Standard output: whole writes, and the end of the program once nobody reads it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "core/core.h"

static uv_poll_t watcher;

/* Blocks. The descriptor is often shared with other programs, which do not expect O_NONBLOCK. */
static int stdout_write(lua_State *L) {
  size_t left;
  const char *bytes = luaL_checklstring(L, 1, &left);
  while (left > 0) {
    ssize_t written = write(STDOUT_FILENO, bytes, left);
    if (written >= 0) {
      bytes += written;
      left -= (size_t)written;
    } else if (errno == EAGAIN) {
      poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
    } else if (errno != EINTR) {
      int error = uv_translate_sys_error(errno);
      if (error == UV_EPIPE) ccm_shutdown_begin(SIGPIPE);
      return ccm_push_failure(L, error);
    }
  }
  lua_pushboolean(L, true);
  return 1;
}

static void on_hangup(uv_poll_t *handle, int status, int events) {
  (void)status, (void)events;
  uv_poll_stop(handle);
  ccm_shutdown_begin(SIGPIPE);
}

static int stdout_exit_on_hangup(lua_State *L) {
  (void)L;
  int flags = fcntl(STDOUT_FILENO, F_GETFL);
  if (watcher.loop != NULL || uv_guess_handle(STDOUT_FILENO) != UV_NAMED_PIPE) return 0;
  if (uv_poll_init(uv_default_loop(), &watcher, STDOUT_FILENO) != 0) return 0;
  fcntl(STDOUT_FILENO, F_SETFL, flags);
  /* Hang-ups are reported whatever one asks for, and priority data never comes. UV_DISCONNECT would
   * also fire for a reader that has only shut down its own, unused, writing side. */
  uv_poll_start(&watcher, UV_PRIORITIZED, on_hangup);
  uv_unref((uv_handle_t *)&watcher);
  return 0;
}

int luaopen_native_stdout(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"write", stdout_write}, {"exit_on_hangup", stdout_exit_on_hangup}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
