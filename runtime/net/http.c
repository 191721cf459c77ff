/* The HTTP client: libcurl's multi interface on the libuv loop, with one pool of connections. */
#include <ctype.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "ccm/buffer.h"
#include "ccm/handle.h"
#include "ccm/task.h"

enum {
  CONNECTIONS_A_HOST = 8,
  IDLE_CONNECTIONS = 32,
  CONNECT_MILLISECONDS = 15000,
  STREAM_PIECE = 65536
};

typedef struct {
  CURL *easy;
  struct curl_slist *headers;
  ccm_buffer body; /* what has arrived and has not been read */
  size_t limit;
  bool streaming, done;
  CURLcode result;
  ccm_condition progress;
  char error[CURL_ERROR_SIZE];
} transfer;

typedef struct {
  uv_poll_t poll;
  curl_socket_t fd;
} socket_watcher;

static CURLM *multi;
static CURL *spare; /* a used handle saves its set-up, and remembers TLS sessions */
static uv_timer_t timer;
static uint64_t last_timeout; /* on the loop's clock; 0 for never */

static void act(curl_socket_t fd, int events) {
  int count;
  curl_multi_socket_action(multi, fd, events, &count);
  for (CURLMsg *message; (message = curl_multi_info_read(multi, &count)) != NULL;) {
    transfer *self;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&self);
    self->done = true;
    self->result = message->data.result;
    if (self->result == CURLE_OPERATION_TIMEDOUT) last_timeout = uv_now(uv_default_loop());
    ccm_notify(&self->progress);
  }
}

static void on_timer(uv_timer_t *unused) {
  (void)unused;
  act(CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *unused, long milliseconds, void *data) {
  (void)unused, (void)data;
  return milliseconds < 0 ? uv_timer_stop(&timer)
                          : uv_timer_start(&timer, on_timer, (uint64_t)milliseconds, 0);
}

static void on_socket(uv_poll_t *poll, int status, int events) {
  act(((socket_watcher *)poll)->fd, (status < 0 ? CURL_CSELECT_ERR | CURL_CSELECT_IN : 0) |
                                        (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                        (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void free_watcher(uv_handle_t *watcher) {
  free(watcher);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *data, void *assigned) {
  (void)easy, (void)data;
  socket_watcher *watcher = assigned;
  if (wanted == CURL_POLL_REMOVE) {
    if (watcher != NULL) uv_close((uv_handle_t *)watcher, free_watcher);
    return 0;
  }
  if (watcher == NULL) {
    watcher = malloc(sizeof *watcher);
    if (watcher == NULL || uv_poll_init_socket(uv_default_loop(), &watcher->poll, fd) != 0) {
      free(watcher);
      return 0; /* this transfer times out; -1 would end all of them for good */
    }
    watcher->fd = fd;
    curl_multi_assign(multi, fd, watcher);
  }
  int events =
      (wanted & CURL_POLL_IN ? UV_READABLE : 0) | (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0);
  uv_poll_start(&watcher->poll, events, on_socket);
  return 0;
}

/* Or a child, such as a resumed session, would hold the connection open for as long as it runs. */
static int close_on_exec(void *data, curl_socket_t fd, curlsocktype purpose) {
  (void)data, (void)purpose;
  return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *data) {
  (void)one;
  transfer *self = data;
  if (self->streaming && self->body.length >= STREAM_PIECE) return CURL_WRITEFUNC_PAUSE;
  if (size > self->limit - self->body.length || !ccm_buffer_append(&self->body, bytes, size)) {
    return CURL_WRITEFUNC_ERROR;
  }
  if (self->streaming) ccm_notify(&self->progress);
  return size;
}

static void release(void *object) {
  transfer *self = object;
  ccm_notify(&self->progress);
  if (self->easy != NULL) curl_multi_remove_handle(multi, self->easy);
  if (spare == NULL && self->done) {
    curl_easy_reset(spare = self->easy);
  } else {
    curl_easy_cleanup(self->easy);
  }
  curl_slist_free_all(self->headers);
  ccm_buffer_clear(&self->body);
  free(self);
}

static int transfer_read(lua_State *L);
static int transfer_head(lua_State *L);

static const ccm_type transfer_type = {
    "transfer", (const luaL_Reg[]){{"read", transfer_read}, {"head", transfer_head}, {0}},
    sizeof(transfer), release};

static const char *failure_name(const transfer *self) {
  if (self->result == CURLE_WRITE_ERROR) return "too_large";
  if (self->result == CURLE_URL_MALFORMAT) return "bad_url";
  long status = 0; /* stays 0 behind a dead proxy or a captive portal, as without any network */
  curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
  return status == 0 ? "unreachable" : "broken";
}

static int finish_read(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  transfer *self = ccm_handle_check(L, 1, &transfer_type);
  if (self->done && self->result != CURLE_OK) {
    lua_pushnil(L);
    lua_pushstring(L, self->error[0] != '\0' ? self->error : curl_easy_strerror(self->result));
    lua_pushstring(L, failure_name(self));
    return 3;
  }
  if (self->body.length > 0 && (self->done || self->streaming)) {
    lua_pushlstring(L, self->body.bytes, self->body.length);
    bool paused = self->streaming && !self->done && self->body.length >= STREAM_PIECE;
    ccm_buffer_clear(&self->body);
    if (paused) curl_easy_pause(self->easy, CURLPAUSE_CONT);
    return 1;
  }
  return self->done ? 0 : ccm_wait(L, &self->progress, CCM_FOREVER, finish_read);
}

static int transfer_read(lua_State *L) {
  return finish_read(L, LUA_OK, 0);
}

static int transfer_head(lua_State *L) {
  CURL *easy = ((transfer *)ccm_handle_check(L, 1, &transfer_type))->easy;
  long status = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  lua_pushinteger(L, status);
  lua_createtable(L, 0, 16);
  for (struct curl_header *h = NULL; (h = curl_easy_nextheader(easy, CURLH_HEADER, -1, h));) {
    luaL_Buffer name;
    luaL_buffinit(L, &name);
    for (const char *c = h->name; *c != '\0'; c++) luaL_addchar(&name, tolower((unsigned char)*c));
    luaL_pushresult(&name);
    if (h->index == 0) {
      lua_pushstring(L, h->value);
    } else {
      lua_pushvalue(L, -1);
      lua_rawget(L, -3);
      lua_pushfstring(L, "%s, %s", lua_tostring(L, -1), h->value);
      lua_remove(L, -2);
    }
    lua_rawset(L, -3);
  }
  const char *location = NULL;
  curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &location);
  lua_pushstring(L, location);
  return 3;
}

/* A string option of the table at 1, which keeps it alive. */
static const char *string_option(lua_State *L, const char *name, size_t *size) {
  const char *text = lua_getfield(L, 1, name) == LUA_TSTRING ? lua_tolstring(L, -1, size) : NULL;
  lua_pop(L, 1);
  return text;
}

static double number_option(lua_State *L, const char *name) {
  lua_getfield(L, 1, name);
  double number = fmin(fmax(lua_tonumber(L, -1), 0), 1e12);
  lua_pop(L, 1);
  return number;
}

static void set_request(lua_State *L, transfer *self) {
  CURL *easy = self->easy;
  size_t size = 0;
  const char *method = string_option(L, "method", NULL), *body = string_option(L, "body", &size);
  curl_easy_setopt(easy, CURLOPT_URL, string_option(L, "url", NULL));
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
  if (method != NULL && strcmp(method, "HEAD") == 0) curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  if (body != NULL) {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body);
  }
  lua_getfield(L, 1, "headers");
  for (int i = 1; lua_rawgeti(L, -1, i) == LUA_TSTRING; i++, lua_pop(L, 1)) {
    struct curl_slist *longer = curl_slist_append(self->headers, lua_tostring(L, -1));
    if (longer == NULL) luaL_error(L, "not enough memory");
    self->headers = longer;
  }
  lua_pop(L, 2);
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
}

static void set_connection(lua_State *L, CURL *easy) {
  const char *file = string_option(L, "ca_file", NULL),
             *folder = string_option(L, "ca_folder", NULL);
  if (file != NULL || folder != NULL) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, file);
    curl_easy_setopt(easy, CURLOPT_CAPATH, folder);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, file);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, folder);
  }
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)ceil(number_option(L, "timeout") * 1000));
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MILLISECONDS);
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* cancelling must not wait for a name server */
  if (last_timeout != 0) {
    /* An HTTP/2 connection stays in the pool after a time-out, even if its network has gone. */
    long since = (long)((uv_now(uv_default_loop()) - last_timeout) / 1000);
    curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, since > 0 ? since : 1);
  }
}

static int http_start(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  transfer *self = ccm_handle_new(L, &transfer_type);
  self->easy = spare != NULL ? spare : curl_easy_init();
  spare = NULL;
  if (self->easy == NULL) return luaL_error(L, "not enough memory");
  self->limit = (size_t)number_option(L, "limit");
  self->streaming = lua_getfield(L, 1, "streaming") == LUA_TBOOLEAN && lua_toboolean(L, -1);
  lua_pop(L, 1);
  set_request(L, self);
  set_connection(L, self->easy);
  curl_easy_setopt(self->easy, CURLOPT_PRIVATE, self);
  curl_easy_setopt(self->easy, CURLOPT_ERRORBUFFER, self->error);
  curl_easy_setopt(self->easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(self->easy, CURLOPT_WRITEDATA, self);
  CURLMcode error = curl_multi_add_handle(multi, self->easy);
  return error == CURLM_OK ? 1 : luaL_error(L, "%s", curl_multi_strerror(error));
}

/* The scheme, host and port of a URL, by the parser that decides where a request goes. */
static int http_origin(lua_State *L) {
  static const CURLUPart wanted[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
  const char *text = luaL_checkstring(L, 1);
  CURLU *url = curl_url();
  int parts = 0;
  if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK) {
    for (char *part; parts < 3 && !curl_url_get(url, wanted[parts], &part, CURLU_DEFAULT_PORT);) {
      lua_pushstring(L, part);
      curl_free(part);
      parts++;
    }
  }
  curl_url_cleanup(url);
  return parts == 3 ? 3 : 0;
}

int luaopen_native_http(lua_State *L) {
  static const luaL_Reg functions[] = {{"start", http_start}, {"origin", http_origin}, {0}};
  if (multi == NULL) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || (multi = curl_multi_init()) == NULL) {
      return luaL_error(L, "libcurl could not start");
    }
    uv_timer_init(uv_default_loop(), &timer);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_MAX_HOST_CONNECTIONS, (long)CONNECTIONS_A_HOST);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
  }
  luaL_newlib(L, functions);
  lua_pushstring(L, curl_version_info(CURLVERSION_NOW)->capath);
  lua_setfield(L, -2, "default_ca_folder");
  return 1;
}
