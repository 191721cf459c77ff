/* The listening socket of the HTTP and WebSocket server. A process has at most one. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "net/server.h"

enum { BACKLOG = 4096, ACCEPTS_AT_ONCE = 64 };
enum { PING_SECONDS = 45, HANG_UP_SECONDS = 90 };
static const double PAUSE_SECONDS = 0.1;

/* Static, since libwebsockets goes on closing connections after the handle has gone. */
static struct {
  web_site site;
  web_context *web;
  int fd;
  uv_poll_t listener;
  ccm_timer pause;
  lua_Integer max_connections, refused;
  char subprotocol[64];
} server;

static void on_connection(uv_poll_t *listener, int status, int events);

static void start_listening(ccm_timer *unused) {
  (void)unused;
  uv_poll_start(&server.listener, UV_READABLE, on_connection);
}

static void on_connection(uv_poll_t *listener, int status, int events) {
  (void)status, (void)events;
  for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
    struct sockaddr_storage from;
    int fd = accept(server.fd, (struct sockaddr *)&from, &(socklen_t){sizeof from});
    if (fd < 0) {
      if (errno != EMFILE && errno != ENFILE) return;
      uv_poll_stop(listener); /* it stays readable, so the loop would spin */
      ccm_timer_start(&server.pause, PAUSE_SECONDS);
      return;
    }
    if (server.site.connections >= server.max_connections) {
      server.refused++;
      close(fd);
      continue;
    }
    char address[INET6_ADDRSTRLEN] = "";
    uv_ip_name((struct sockaddr *)&from, address, sizeof address);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    web_peer_adopt(&server.site, server.web->vhost, fd, address);
  }
}

static void release(void *object) {
  free(object);
  ccm_timer_stop(&server.pause);
  if (server.listener.loop != NULL) uv_close((uv_handle_t *)&server.listener, NULL);
  if (server.fd > 0) close(server.fd);
  web_context_end(server.web);
  server.web = NULL;
}

static int server_accept(lua_State *L);
static int server_count(lua_State *L);

static const ccm_type server_type = {
    "web server", (const luaL_Reg[]){{"accept", server_accept}, {"count", server_count}, {0}}, 1,
    release};

static int finish_accept(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  ccm_handle_check(L, 1, &server_type);
  if (!ccm_list_empty(&server.site.queue)) return web_peer_push_next(L, &server.site);
  return ccm_wait(L, &server.site.arrived, CCM_FOREVER, finish_accept);
}

static int server_accept(lua_State *L) {
  return finish_accept(L, LUA_OK, 0);
}

static int server_count(lua_State *L) {
  lua_pushinteger(L, server.site.connections);
  lua_pushinteger(L, server.refused);
  return 2;
}

/* Returns the port, which the system chooses for 0, or a libuv error. */
static int listen_on(const char *address, int port) {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } at;
  bool is_v4 = uv_ip4_addr(address, port, &at.v4) == 0;
  if (!is_v4 && uv_ip6_addr(address, port, &at.v6) != 0) return UV_EINVAL;
  socklen_t size = is_v4 ? sizeof at.v4 : sizeof at.v6;
  server.fd = socket(at.any.sa_family, SOCK_STREAM, 0);
  if (server.fd < 0 || fcntl(server.fd, F_SETFD, FD_CLOEXEC) != 0 ||
      setsockopt(server.fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
      bind(server.fd, &at.any, size) != 0 || listen(server.fd, BACKLOG) != 0 ||
      getsockname(server.fd, &at.any, &size) != 0) {
    return uv_translate_sys_error(errno);
  }
  int error = uv_poll_init(uv_default_loop(), &server.listener, server.fd);
  return error != 0 ? error : ntohs(is_v4 ? at.v4.sin_port : at.v6.sin6_port);
}

static bool start_site(const char *certificate, const char *key, int max_files) {
  /* Subscribers say nothing, so a control frame is all that needs room. */
  static const struct lws_protocols protocols[] = {
      {"http", web_peer_on_event, .rx_buffer_size = 128, .tx_packet_size = WEB_MAX_FRAME},
      {server.subprotocol, web_peer_on_event, .rx_buffer_size = 128,
       .tx_packet_size = WEB_MAX_FRAME},
      {0}};
  static const lws_retry_bo_t pings = {.secs_since_valid_ping = PING_SECONDS,
                                       .secs_since_valid_hangup = HANG_UP_SECONDS};
  unsigned later = (unsigned)server.site.patience + 15; /* each peer has a deadline of its own */
  struct lws_context_creation_info info = {
      .port = CONTEXT_PORT_NO_LISTEN_SERVER,
      .protocols = protocols,
      .options = certificate != NULL ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
      .ssl_cert_filepath = certificate,
      .ssl_private_key_filepath = key,
      .max_http_header_data = MAX_HEAD,
      .rlimit_nofile = max_files,
      .retry_and_idle_policy = &pings,
      .timeout_secs = later,
      .timeout_secs_ah_idle = later,
      .keepalive_timeout = (int)later,
  };
  server.web = web_context_new(&info);
  return server.web != NULL;
}

int web_server_new(lua_State *L) {
  const char *address = web_option_text(L, 1, "address");
  const char *subprotocol = web_option_text(L, 1, "subprotocol");
  luaL_argcheck(L, address != NULL && subprotocol != NULL, 1, "address or subprotocol is missing");
  if (server.site.admit != NULL) return luaL_error(L, "a process can serve only once");
  lws_strncpy(server.subprotocol, subprotocol, sizeof server.subprotocol);
  server.site.body_limit = (size_t)web_option_number(L, 1, "body_limit");
  server.site.patience = web_option_number(L, 1, "timeout");
  server.max_connections = (lua_Integer)web_option_number(L, 1, "max_connections");
  server.pause.fire = start_listening;

  ccm_handle_new(L, &server_type);
  server.site.admit = lua_newthread(L);
  lua_setiuservalue(L, -2, 1);
  lua_getfield(L, 1, "admit");
  lua_xmove(L, server.site.admit, 1);

  int port = listen_on(address, (int)web_option_number(L, 1, "port"));
  if (port < 0) return ccm_push_failure(L, port);
  int max_files = (int)web_option_number(L, 1, "max_files");
  if (!start_site(web_option_text(L, 1, "cert"), web_option_text(L, 1, "key"), max_files)) {
    lua_pushnil(L);
    lua_pushstring(L, web_last_error());
    return 2;
  }
  start_listening(NULL);
  lua_pushinteger(L, port);
  return 2;
}
