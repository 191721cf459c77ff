/* Connections to a hub: a WebSocket, or the one POST that gets its token. Making that here spares
 * a subscriber libcurl, and keeps a request to loopback away from proxies. */
#include <stdlib.h>
#include <string.h>

#include "ccm/handle.h"
#include "net/web.h"

static const char PROTOCOL[] = "client";

typedef struct {
  web_context *web;
  bool is_secure;
} client;

static bool add_header(struct lws *wsi, enum lws_token_indexes name, const char *value,
                       unsigned char **at, unsigned char *end) {
  const unsigned char *bytes = (const unsigned char *)value;
  return lws_add_http_header_by_token(wsi, name, bytes, (int)strlen(value), at, end) == 0;
}

static bool add_post_headers(struct lws *wsi, const char *bearer, unsigned char **at, size_t room) {
  unsigned char *end = *at + room;
  return add_header(wsi, WSI_TOKEN_HTTP_AUTHORIZATION, bearer, at, end) &&
         add_header(wsi, WSI_TOKEN_HTTP_USER_AGENT, "ccm", at, end) &&
         add_header(wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH, "0", at, end);
}

static int read_reply(struct lws *wsi) {
  char space[LWS_PRE + 4096], *at = space + LWS_PRE;
  int room = (int)sizeof space - LWS_PRE;
  return lws_http_client_read(wsi, &at, &room) < 0 ? -1 : 0;
}

static const char *cause(struct lws *wsi, const char *message) {
  SSL *tls = lws_get_ssl(wsi);
  long verdict = tls != NULL ? SSL_get_verify_result(tls) : X509_V_OK;
  if (verdict != X509_V_OK) return X509_verify_cert_error_string(verdict);
  return message != NULL ? message : "the connection failed";
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size) {
  (void)user;
  web_socket *socket = wsi != NULL ? lws_get_opaque_user_data(wsi) : NULL;
  if (socket == NULL) {
    return -(reason == LWS_CALLBACK_CLIENT_WRITEABLE || reason == LWS_CALLBACK_CLIENT_ESTABLISHED ||
             reason == LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER ||
             reason == LWS_CALLBACK_RECEIVE_CLIENT_HTTP);
  }
  switch (reason) {
    case LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER:
      return socket->bearer == NULL || add_post_headers(wsi, socket->bearer, in, size) ? 0 : -1;
    case LWS_CALLBACK_ESTABLISHED_CLIENT_HTTP:
      socket->status = (int)lws_http_client_http_response(wsi);
      break;
    case LWS_CALLBACK_RECEIVE_CLIENT_HTTP: return read_reply(wsi);
    case LWS_CALLBACK_RECEIVE_CLIENT_HTTP_READ:
      return web_socket_received(socket, in, size, false) ? 0 : -1;
    case LWS_CALLBACK_COMPLETED_CLIENT_HTTP: web_socket_received(socket, "", 0, true); break;
    case LWS_CALLBACK_CLIENT_ESTABLISHED: web_socket_opened(socket); break;
    case LWS_CALLBACK_CLIENT_RECEIVE:
      return web_socket_received(socket, in, size, lws_is_final_fragment(wsi)) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_RECEIVE_PONG: web_socket_ponged(socket); break;
    case LWS_CALLBACK_CLIENT_WRITEABLE: web_socket_writable(socket); break;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
      if (socket->status == 0) socket->status = (int)lws_http_client_http_response(wsi);
      web_socket_ended(socket, cause(wsi, in));
      break;
    case LWS_CALLBACK_CLIENT_CLOSED:
    case LWS_CALLBACK_CLOSED_CLIENT_HTTP:
    case LWS_CALLBACK_WSI_DESTROY: web_socket_ended(socket, "the connection was closed"); break;
    default: break;
  }
  return 0;
}

static void release(void *object) {
  client *self = object;
  web_context_end(self->web);
  free(self);
}

static int client_connect(lua_State *L);

static const ccm_type client_type = {
    "web client", (const luaL_Reg[]){{"connect", client_connect}, {0}}, sizeof(client), release};

static int client_connect(lua_State *L) {
  client *self = ccm_handle_check(L, 1, &client_type);
  const char *bearer = web_option_text(L, 2, "authorization");
  struct lws_client_connect_info info = {
      .context = self->web->context,
      .vhost = self->web->vhost,
      .address = web_option_text(L, 2, "address"),
      .port = (int)web_option_number(L, 2, "port"),
      .host = web_option_text(L, 2, "host"),
      .path = web_option_text(L, 2, "path"),
      .method = bearer != NULL ? "POST" : NULL,
      .ssl_connection = LCCSCF_HTTP_NO_FOLLOW_REDIRECT | (self->is_secure ? LCCSCF_USE_SSL : 0),
      .local_protocol_name = PROTOCOL,
      .alpn = "http/1.1",
  };
  luaL_argcheck(L, info.address && info.host && info.path, 2, "address, host or path is missing");
  web_socket *socket = web_socket_new(L);
  if (bearer != NULL && (socket->bearer = strdup(bearer)) == NULL) {
    return luaL_error(L, "not enough memory");
  }
  info.opaque_user_data = socket;
  info.pwsi = &socket->wsi;
  if (lws_client_connect_via_info(&info) == NULL) {
    socket->wsi = NULL;
    web_socket_ended(socket, "the connection failed");
  }
  return 1;
}

int web_client_new(lua_State *L) {
  static const struct lws_protocols protocols[] = {
      {.name = PROTOCOL, .callback = on_event, .rx_buffer_size = 16 * 1024}, {0}};
  bool is_secure = lua_toboolean(L, 1);
  struct lws_context_creation_info info = {
      .port = CONTEXT_PORT_NO_LISTEN,
      .protocols = protocols,
      .options = is_secure ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
      .http_proxy_address = luaL_optstring(L, 2, NULL),
      .fd_limit_per_thread = 256, /* or it sizes its tables by the limit on open files */
      .max_http_header_data = 16 * 1024,
  };
  client *self = ccm_handle_new(L, &client_type);
  self->is_secure = is_secure;
  self->web = web_context_new(&info);
  if (self->web == NULL) return luaL_error(L, "cannot start a client: %s", web_last_error());
  return 1;
}
