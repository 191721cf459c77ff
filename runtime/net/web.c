/* The module native.web, and libwebsockets on the runtime's loop. */
#include "net/web.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static char first_error[200];

static void on_log(int level, const char *line) {
  (void)level;
  if (first_error[0] != '\0' || strstr(line, "http_proxy") != NULL) return; /* see below */
  snprintf(first_error, sizeof first_error, "%.*s", (int)strcspn(line, "\n"), line);
}

const char *web_last_error(void) {
  return first_error[0] != '\0' ? first_error : "libwebsockets gave no reason";
}

/* On a loop that is not its own, libwebsockets must be told again once its handles have closed. */
static void finish_context(uv_handle_t *turn) {
  web_context *self = (web_context *)turn;
  if (self->turns++ < 2) {
    uv_idle_init(uv_default_loop(), &self->turn);
    uv_close(turn, finish_context);
    return;
  }
  if (self->context != NULL) lws_context_destroy(self->context);
  free(self);
}

void web_context_end(web_context *self) {
  if (self == NULL) return;
  if (self->context != NULL) lws_context_destroy(self->context);
  finish_context((uv_handle_t *)&self->turn);
}

web_context *web_context_new(struct lws_context_creation_info *info) {
  static void *loops[1];
  web_context *self = calloc(1, sizeof *self);
  if (self == NULL) return NULL;
  info->pcontext = &self->context;
  loops[0] = uv_default_loop();
  info->foreign_loops = loops;
  info->options |= LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS;
  info->alpn = "http/1.1";
  info->pt_serv_buf_size = 64 * 1024;
  info->gid = info->uid = -1;
  if (info->http_proxy_address == NULL) info->http_proxy_address = ""; /* not $http_proxy */
  first_error[0] = '\0';
  lws_set_log_level(LLL_ERR, on_log);
  self->context = lws_create_context(info);
  if (self->context != NULL) self->vhost = lws_create_vhost(self->context, info);
  if (self->vhost != NULL) return self;
  web_context_end(self);
  return NULL;
}

bool web_write(struct lws *wsi, const char *bytes, size_t size, enum lws_write_protocol kind) {
  static unsigned char space[LWS_PRE + WEB_MAX_FRAME]; /* the frame's head goes before the bytes */
  if (size > WEB_MAX_FRAME) return false;
  return lws_write(wsi, memcpy(space + LWS_PRE, bytes, size), size, kind) >= 0;
}

void web_close(struct lws *wsi) {
  lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_SYNC);
}

void web_abort(struct lws *wsi) {
  shutdown(lws_get_socket_fd(wsi), SHUT_RDWR);
}

const char *web_option_text(lua_State *L, int index, const char *name) {
  const char *text = lua_getfield(L, index, name) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  lua_pop(L, 1);
  return text;
}

double web_option_number(lua_State *L, int index, const char *name) {
  if (lua_getfield(L, index, name) != LUA_TNUMBER) luaL_error(L, "`%s` must be a number", name);
  double number = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return number;
}

int luaopen_native_web(lua_State *L) {
  static const luaL_Reg functions[] = {{"audience", web_audience_new},
                                       {"client", web_client_new},
                                       {"serve", web_server_new},
                                       {"resolve", web_resolve},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
