/* Finds the lines that match in a stream of bytes, without showing Lua the others.
 *
 * Whole buffers are searched for plain words, one of which every match must hold. Only a line with
 * such a word meets the patterns. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "data/regex.h"

enum {
  READ_SIZE = 64 << 10,
  LONGEST_LINE = 64 << 10, /* a longer one is searched in pieces */
  OVERLAP = 4 << 10,       /* of pieces; half of it is context, and half is room for a match */
  HISTORY = 16 << 10,
  MAX_WORDS = 64,
  TURN_NANOSECONDS = 5000000,
  ESCAPE = 27
};
/* The places in a scanner's user value. */
enum { REPAIR = 1, TALLY, PATTERNS, IGNORED, FOLLOWS, KEPT };

typedef struct {
  ccm_program program;
  size_t next; /* where it occurs next; 0 if that is not known */
} word;

/* `bytes` holds skipped lines from `floor`, lines to search from `at`, and from `ready` the start
 * of a line. Colour codes are gone before `ready`. */
typedef struct {
  char *bytes;
  size_t floor, at, ready, length, capacity;
  size_t back; /* how far `earlier` has come, down to `back_floor` */
  size_t back_floor;
  bool cut;        /* what is ready is one piece of a long line */
  bool continued;  /* the line at `at` starts with the end of the last piece */
  bool discarding; /* a long line has matched, and its end has not come */
  uint64_t turn_ends;
  pcre2_match_data *found;
  ccm_regex **patterns, **ignored, *follows, *kept; /* a NULL ends each list */
  int word_count;
  word words[MAX_WORDS];
} scanner;

static const ccm_type scanner_type;

static void resize(lua_State *L, scanner *self, size_t capacity) {
  char *moved = realloc(self->bytes, capacity + 1);
  if (moved == NULL) luaL_error(L, "not enough memory");
  self->bytes = moved;
  self->capacity = capacity;
}

/* Drops old lines, and returns a place for `size` more bytes. */
static char *make_room(lua_State *L, scanner *self, size_t size) {
  size_t old = self->floor;
  if (self->at - old > HISTORY) {
    const char *end = memchr(self->bytes + self->at - HISTORY, '\n', HISTORY);
    old = end != NULL ? (size_t)(end + 1 - self->bytes) : self->at;
  }
  if (old > 0) memmove(self->bytes, self->bytes + old, self->length - old);
  self->at -= old, self->ready -= old, self->length -= old;
  self->floor = self->back = self->back_floor = 0;
  for (int i = 0; i < self->word_count; i++) self->words[i].next = 0;
  if (self->length + size > self->capacity) resize(L, self, self->length + size);
  return self->bytes + self->length;
}

/* The end of the terminal code at `code`, or the byte after ESC if there is none. */
static char *skip_code(char *code, const char *end) {
  char *at = code + 1;
  bool is_control = at < end && *at == '[';
  at += is_control;
  while (at < end && *at >= ' ' && *at <= (is_control ? '?' : '/')) at++;
  return at < end && *at >= '0' && *at <= '~' && *at != ']' ? at + 1 : code + 1;
}

/* Makes the bytes up to `ready` fit to be searched. */
static void remove_colours(scanner *self, size_t ready) {
  char *end = self->bytes + ready;
  char *to = memchr(self->bytes + self->ready, ESCAPE, ready - self->ready);
  self->ready = ready;
  if (to == NULL) return;
  for (char *from = to; from < end;) {
    from = skip_code(from, end);
    char *next = memchr(from, ESCAPE, (size_t)(end - from));
    size_t size = (size_t)((next != NULL ? next : end) - from);
    memmove(to, from, size);
    to += size, from += size;
  }
  memmove(to, end, self->length - ready);
  self->ready -= (size_t)(end - to), self->length -= (size_t)(end - to);
}

/* Takes in the `size` bytes that were put at the end. */
static void absorb(scanner *self, size_t size) {
  char *fresh = self->bytes + self->length;
  if (self->discarding) {
    const char *end = memchr(fresh, '\n', size);
    if (end == NULL) return;
    size -= (size_t)(end + 1 - fresh);
    memmove(fresh, end + 1, size);
    self->discarding = false;
  }
  self->length += size;
  self->cut = false;
  if (memchr(fresh, '\n', size) != NULL) {
    while (fresh[size - 1] != '\n') size--;
    remove_colours(self, (size_t)(fresh + size - self->bytes));
  } else if (self->at == self->ready && self->length - self->ready > LONGEST_LINE) {
    remove_colours(self, self->length);
    self->cut = self->ready - self->at > OVERLAP;
    if (!self->cut) self->ready = self->at;
  }
}

/* feed(bytes) */
static int scanner_feed(lua_State *L) {
  scanner *self = ccm_handle_check(L, 1, &scanner_type);
  size_t size;
  const char *bytes = luaL_checklstring(L, 2, &size);
  memcpy(make_room(L, self, size), bytes, size);
  absorb(self, size);
  return 0;
}

/* fill(descriptor, offset) -> how many bytes it read from the file */
static int scanner_fill(lua_State *L) {
  scanner *self = ccm_handle_check(L, 1, &scanner_type);
  int fd = (int)luaL_checkinteger(L, 2);
  off_t offset = (off_t)luaL_checkinteger(L, 3);
  ssize_t size = pread(fd, make_room(L, self, READ_SIZE), READ_SIZE, offset);
  if (size < 0) return ccm_push_errno(L);
  if (size == 0) resize(L, self, self->length); /* a quiet file costs little */
  if (size > 0) absorb(self, (size_t)size);
  lua_pushinteger(L, size);
  return 1;
}

static size_t line_start(const scanner *self, size_t inside, size_t limit) {
  while (inside > limit && self->bytes[inside - 1] != '\n') inside--;
  return inside;
}

/* The start of the next line that holds one of the words, or `ready`. */
static size_t next_candidate(scanner *self) {
  size_t first = self->word_count > 0 ? self->ready + 1 : self->at + 1;
  for (word *one = self->words; one < self->words + self->word_count; one++) {
    if (one->next <= self->at) { /* `next` counts from 1 */
      int status =
          ccm_program_run(&one->program, self->bytes, self->ready, self->at, self->found, NULL);
      one->next = 1 + (status >= 0 ? *pcre2_get_ovector_pointer(self->found) : self->ready);
    }
    if (one->next < first) first = one->next;
  }
  return first > self->ready ? self->ready : line_start(self, first - 1, self->at);
}

/* The line from `start` to `end`, without a BOM or its CR, as valid UTF-8. It may push a value. */
static const char *tidy_line(lua_State *L, const char *start, const char *end, size_t *length) {
  if (end - start >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0) start += 3;
  while (end > start && end[-1] == '\r') end--;
  *length = (size_t)(end - start);
  uint64_t bits = 0, eight;
  const char *at = start;
  for (; end - at >= 8; at += 8) bits |= *(uint64_t *)memcpy(&eight, at, 8);
  for (; at < end; at++) bits |= (unsigned char)*at;
  if ((bits & 0x8080808080808080U) == 0) return start;
  lua_getiuservalue(L, 1, 1);
  lua_rawgeti(L, -1, REPAIR);
  lua_pushlstring(L, start, *length);
  lua_call(L, 1, 1);
  return lua_tolstring(L, -1, length);
}

/* The number of the first pattern that matches, negative if its search was given up, or 0. */
static int first_match(const scanner *self, const char *line, size_t length, size_t *from,
                       size_t before) {
  for (int number = 1;; number++) {
    ccm_regex *regex = self->patterns[number - 1];
    if (regex == NULL) return 0;
    int status = ccm_regex_search(regex, line, length, *from);
    if (status == PCRE2_ERROR_NOMATCH) continue;
    if (status < 0) return -number;
    if (*pcre2_get_ovector_pointer(regex->found) > before) continue;
    *from = *pcre2_get_ovector_pointer(regex->found);
    return number;
  }
}

static bool finds(ccm_regex *regex, const char *line, size_t length) {
  return regex != NULL && ccm_regex_search(regex, line, length, 0) >= 0;
}

static bool is_ignored(const scanner *self, const char *line, size_t length) {
  ccm_regex **regex = self->ignored;
  while (*regex != NULL && !finds(*regex, line, length)) regex++;
  return *regex != NULL && !finds(self->kept, line, length);
}

/* Whether the line at `at` is known not to go on with the one before it. */
static bool follows_nothing(const scanner *self) {
  const char *line = self->bytes + self->at, *end = memchr(line, '\n', self->ready - self->at);
  if (self->follows == NULL || end == NULL) return false;
  return ccm_regex_search(self->follows, line, (size_t)(end - line), 0) == PCRE2_ERROR_NOMATCH;
}

/* Counts the line, if its shape is in the tally, which is the second on the stack. */
static bool counted(lua_State *L, const char *line, size_t length) {
  lua_Integer shape = ccm_shape(line, length);
  if (lua_rawgeti(L, 2, shape) != LUA_TNUMBER) return false;
  lua_pushinteger(L, lua_tointeger(L, -1) + 1);
  lua_rawseti(L, 2, shape);
  return true;
}

/* next(every) -> line, where it matches, which pattern, whether it stands alone; or nil for more
 * bytes; or false for a pause */
static int scanner_next(lua_State *L) {
  scanner *self = ccm_handle_check(L, 1, &scanner_type);
  bool every = lua_toboolean(L, 2);
  lua_settop(L, 1);
  lua_getiuservalue(L, 1, 1);
  lua_rawgeti(L, 2, TALLY);
  lua_remove(L, 2);
  for (;;) {
    lua_settop(L, 2);
    uint64_t now = uv_hrtime();
    if (self->turn_ends == 0) self->turn_ends = now + TURN_NANOSECONDS;
    if (now > self->turn_ends) {
      self->turn_ends = 0;
      lua_pushboolean(L, false);
      return 1;
    }
    if (self->at == self->ready) break;
    size_t candidate = next_candidate(self), start = every ? self->at : candidate;
    bool continued = self->continued && start == self->at;
    const char *end = memchr(self->bytes + start, '\n', self->ready - start);
    self->at = end != NULL ? (size_t)(end + 1 - self->bytes) : self->ready;
    self->continued = false;
    if (start == self->ready) break;

    size_t length;
    const char *line =
        tidy_line(L, self->bytes + start, end ? end : self->bytes + self->ready, &length);
    size_t from = continued && length > OVERLAP / 4 ? OVERLAP / 4 : 0;
    size_t before = self->cut && length > OVERLAP ? length - OVERLAP / 2 : length;
    int number = start == candidate ? first_match(self, line, length, &from, before) : 0;
    if (number != 0 && !self->cut && !continued && is_ignored(self, line, length)) number = 0;
    if (number == 0 && (!every || self->cut)) continue;
    bool alone = number > 0 && follows_nothing(self);
    if (alone && !every && counted(L, line, length)) continue;

    self->back = start, self->back_floor = self->floor, self->floor = self->at;
    self->discarding = self->cut;
    self->cut = false;
    lua_pushlstring(L, line, length);
    if (number == 0) return 1;
    lua_pushinteger(L, (lua_Integer)from + 1);
    lua_pushinteger(L, number);
    lua_pushboolean(L, alone);
    return 4;
  }
  if (self->cut) {
    self->floor = self->at = self->ready -= OVERLAP;
    self->cut = false;
    self->continued = true;
  }
  return 0;
}

/* earlier() -> the lines that were skipped before the last one given, one a call, going back */
static int scanner_earlier(lua_State *L) {
  scanner *self = ccm_handle_check(L, 1, &scanner_type);
  if (self->back <= self->back_floor) return 0;
  size_t end = self->back - 1, length;
  self->back = line_start(self, end, self->back_floor);
  const char *line = tidy_line(L, self->bytes + self->back, self->bytes + end, &length);
  lua_pushlstring(L, line, length);
  return 1;
}

/* rest() -> the start of a line whose end has not come */
static int scanner_rest(lua_State *L) {
  scanner *self = ccm_handle_check(L, 1, &scanner_type);
  lua_pushlstring(L, self->bytes + self->ready, self->length - self->ready);
  return 1;
}

static void release(void *object) {
  scanner *self = object;
  for (int i = 0; i < self->word_count; i++) pcre2_code_free(self->words[i].program.code);
  pcre2_match_data_free(self->found);
  free(self->patterns);
  free(self->ignored);
  free(self->bytes);
  free(self);
}

static const ccm_type scanner_type = {"scanner",
                                      (const luaL_Reg[]){{"feed", scanner_feed},
                                                         {"fill", scanner_fill},
                                                         {"next", scanner_next},
                                                         {"earlier", scanner_earlier},
                                                         {"rest", scanner_rest},
                                                         {0}},
                                      sizeof(scanner), release};

static ccm_regex *regex_at(lua_State *L, int table, lua_Integer place) {
  ccm_regex *regex = lua_rawgeti(L, table, place) == LUA_TUSERDATA ? ccm_regex_check(L, -1) : NULL;
  lua_pop(L, 1);
  return regex;
}

static void read_list(lua_State *L, int place, ccm_regex ***list) {
  lua_rawgeti(L, 1, place);
  lua_Integer count = luaL_len(L, -1);
  *list = calloc((size_t)count + 1, sizeof(ccm_regex *));
  if (*list == NULL) luaL_error(L, "not enough memory");
  for (lua_Integer i = 0; *list != NULL && i < count; i++) (*list)[i] = regex_at(L, -1, i + 1);
  lua_pop(L, 1);
}

/* scanner(user_value, words): with no words, or too many, all lines are tried */
int ccm_scan_new(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer count = luaL_len(L, 2);
  scanner *self = ccm_handle_new(L, &scanner_type);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  resize(L, self, 0);
  self->found = pcre2_match_data_create(1, NULL);
  if (self->found == NULL) return luaL_error(L, "not enough memory");
  read_list(L, PATTERNS, &self->patterns);
  read_list(L, IGNORED, &self->ignored);
  self->follows = regex_at(L, 1, FOLLOWS);
  self->kept = regex_at(L, 1, KEPT);
  while (count <= MAX_WORDS && self->word_count < count) {
    size_t length, offset;
    int error;
    lua_rawgeti(L, 2, self->word_count + 1);
    const char *text = luaL_checklstring(L, -1, &length);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, length, PCRE2_LITERAL | PCRE2_CASELESS,
                                     &error, &offset, NULL);
    if (code == NULL) return luaL_error(L, "not enough memory");
    self->words[self->word_count++].program.code = code;
    lua_pop(L, 1);
  }
  return 1;
}
