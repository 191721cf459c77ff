/* A queue of bytes. */
#include "ccm/buffer.h"

#include <stdlib.h>
#include <string.h>

bool ccm_buffer_append(ccm_buffer *buffer, const char *bytes, size_t length) {
  if (length == 0) return true;
  if (length > buffer->capacity - buffer->length) {
    size_t capacity = buffer->capacity * 2 + length;
    char *grown = realloc(buffer->bytes, capacity);
    if (grown == NULL) return false;
    buffer->bytes = grown;
    buffer->capacity = capacity;
  }
  memcpy(buffer->bytes + buffer->length, bytes, length);
  buffer->length += length;
  return true;
}

void ccm_buffer_clear(ccm_buffer *buffer) {
  free(buffer->bytes);
  *buffer = (ccm_buffer){0};
}
