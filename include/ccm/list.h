/* An intrusive ring list. A zeroed link is an empty list, and a member of none. */
#ifndef CCM_LIST_H
#define CCM_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ccm_link {
  struct ccm_link *next, *previous;
} ccm_link;

/* The `type` whose `member` is at `pointer`. */
#define CCM_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline bool ccm_list_empty(const ccm_link *list) {
  return list->next == NULL || list->next == list;
}

static inline void ccm_list_remove(ccm_link *link) {
  if (link->next == NULL) return;
  link->previous->next = link->next;
  link->next->previous = link->previous;
  link->next = link->previous = NULL;
}

/* Moves `link` to the end of `list`, out of any list that it was in. */
static inline void ccm_list_append(ccm_link *list, ccm_link *link) {
  ccm_list_remove(link);
  if (list->next == NULL) list->next = list->previous = list;
  link->next = list;
  link->previous = list->previous;
  list->previous->next = link;
  list->previous = link;
}

#endif
