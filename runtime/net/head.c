/* The head of a request: copied while libwebsockets has it, and made a table when Lua asks. */
#include <string.h>

#include "net/server.h"

/* A head is a list of entries: one of these marks, a name, a NUL, a value and a NUL. */
enum { FIELD = '.', HEADER = ':', PARAMETER = '?' };

static const struct {
  const char *name;
  enum lws_token_indexes token; /* WSI_TOKEN_COUNT if libwebsockets has none for it */
} HEADERS[] = {
    {"authorization:", WSI_TOKEN_HTTP_AUTHORIZATION},
    {"sec-websocket-protocol:", WSI_TOKEN_PROTOCOL},
    {"upgrade:", WSI_TOKEN_UPGRADE},
    {"x-forwarded-for:", WSI_TOKEN_X_FORWARDED_FOR},
    {"x-github-delivery:", WSI_TOKEN_COUNT},
    {"x-github-event:", WSI_TOKEN_COUNT},
    {"x-github-hook-id:", WSI_TOKEN_COUNT},
    {"x-hub-signature-256:", WSI_TOKEN_COUNT},
};

static bool add(ccm_buffer *head, char mark, const char *name, size_t length, const char *value) {
  return ccm_buffer_append(head, &mark, 1) && ccm_buffer_append(head, name, length) &&
         ccm_buffer_append(head, "", 1) && ccm_buffer_append(head, value, strlen(value) + 1);
}

static bool add_field(ccm_buffer *head, const char *name, const char *value) {
  return add(head, FIELD, name, strlen(name), value);
}

bool web_head_copy(ccm_buffer *head, struct lws *wsi, const char *address) {
  static const char *const methods[] = {
      [LWSHUMETH_GET] = "GET", [LWSHUMETH_POST] = "POST", [LWSHUMETH_HEAD] = "HEAD"};
  char value[MAX_HEAD], *path;
  int length, method = lws_http_get_uri_and_method(wsi, &path, &length);
  if (method < 0) return false;
  bool is_known = method <= LWSHUMETH_HEAD && methods[method] != NULL;
  ccm_buffer_clear(head);
  bool ok = add_field(head, "method", is_known ? methods[method] : "OTHER") &&
            add_field(head, "path", path) && add_field(head, "address", address);

  for (size_t i = 0; ok && i < sizeof HEADERS / sizeof *HEADERS; i++) {
    const char *name = HEADERS[i].name;
    int found = HEADERS[i].token == WSI_TOKEN_COUNT
                    ? lws_hdr_custom_copy(wsi, value, sizeof value, name, (int)strlen(name))
                    : lws_hdr_copy(wsi, value, sizeof value, HEADERS[i].token);
    if (found > 0) ok = add(head, HEADER, name, strlen(name) - 1, value);
  }
  for (int i = 0; ok; i++) {
    if (lws_hdr_copy_fragment(wsi, value, sizeof value, WSI_TOKEN_HTTP_URI_ARGS, i) < 0) break;
    size_t name = strcspn(value, "=");
    ok = add(head, PARAMETER, value, name, value + name + (value[name] == '='));
  }
  return ok;
}

void web_head_push(lua_State *L, const ccm_buffer *head) {
  lua_createtable(L, 0, 6);
  int request = lua_gettop(L), headers = request + 1, query = request + 2;
  lua_createtable(L, 0, 4);
  lua_newtable(L);
  for (const char *entry = head->bytes; entry < head->bytes + head->length;) {
    const char *name = entry + 1, *value = name + strlen(name) + 1;
    lua_pushstring(L, value);
    lua_setfield(L, *entry == FIELD ? request : *entry == HEADER ? headers : query, name);
    entry = value + strlen(value) + 1;
  }
  lua_setfield(L, request, "query");
  lua_setfield(L, request, "headers");
}
