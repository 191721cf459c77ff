/* Request bodies, in bounded memory. libwebsockets passes a chunked one on as it came. */
#include <ctype.h>

#include "net/server.h"

/* Large bodies stop short of the total, so that they cannot crowd out the usual ones. */
enum { SMALL = 256 << 10, TOTAL_FOR_LARGE = 64 << 20, TOTAL = 96 << 20 };

static size_t held;

void web_body_clear(web_body *body) {
  held -= body->bytes.length;
  ccm_buffer_clear(&body->bytes);
}

static bool keep(web_body *body, const char *bytes, size_t size) {
  size_t total = body->bytes.length + body->left > SMALL ? TOTAL_FOR_LARGE : TOTAL;
  if (held + size > total || !ccm_buffer_append(&body->bytes, bytes, size)) return false;
  held += size;
  body->left -= size;
  return true;
}

/* Takes one byte of what stands between the data of two chunks. */
static int frame_chunk(web_body *body, unsigned char byte) {
  if (body->at == CHUNK_END) {
    if (byte == '\n') body->at = CHUNK_START;
    return byte == '\r' || byte == '\n' ? BODY_WANTS_MORE : 400;
  }
  if (body->at != CHUNK_EXTENSION && isxdigit(byte)) {
    body->left = body->left * 16 + (size_t)(isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
    body->at = CHUNK_SIZE;
    return body->bytes.length + body->left > body->limit ? 413 : BODY_WANTS_MORE;
  }
  if (body->at == CHUNK_START) return 400;
  body->at = byte == '\n' ? CHUNK_DATA : CHUNK_EXTENSION;
  return byte == '\n' && body->left == 0 ? BODY_COMPLETE : BODY_WANTS_MORE;
}

int web_body_add(web_body *body, const char *bytes, size_t size) {
  for (const char *end = bytes + size; bytes < end;) {
    if (body->at != WHOLE && body->at != CHUNK_DATA) {
      int result = frame_chunk(body, (unsigned char)*bytes++);
      if (result != BODY_WANTS_MORE) return result;
      continue;
    }
    size_t part = (size_t)(end - bytes) < body->left ? (size_t)(end - bytes) : body->left;
    if (!keep(body, bytes, part)) return 503;
    bytes += part;
    if (body->left == 0 && body->at == WHOLE) return BODY_COMPLETE;
    if (body->left == 0) body->at = CHUNK_END;
  }
  return BODY_WANTS_MORE;
}
