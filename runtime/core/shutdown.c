/* How the program ends: a signal cancels the main task, and a deadline ends what is left. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>
#include <uv.h>

#include "ccm/handle.h"
#include "core/core.h"

enum { DEADLINE_MICROSECONDS = 700000 };

static volatile sig_atomic_t cause; /* the signal that ends the program */
static void (*volatile kill_children_now)(void);
static uv_async_t messenger;

static void handle(int signal_number, void (*handler)(int)) {
  sigaction(signal_number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
            NULL);
}

/* Dying of the signal, not exiting, tells a shell or a service manager what happened. */
static void die_of_cause(void) {
  if (cause == 0) return;
  handle(cause, SIG_DFL);
  raise(cause);
}

void ccm_shutdown_on_abort(void (*kill_children)(void)) {
  kill_children_now = kill_children;
}

void ccm_shutdown_abort(void) {
  if (kill_children_now != NULL) kill_children_now();
  die_of_cause();
  _exit(1);
}

static void on_deadline(int signal_number) {
  (void)signal_number;
  ccm_shutdown_abort();
}

void ccm_shutdown_begin(int signal_number) {
  if (cause != 0) return;
  cause = signal_number;
  handle(SIGALRM, on_deadline);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = DEADLINE_MICROSECONDS}, NULL);
  if (!uv_is_closing((uv_handle_t *)&messenger)) uv_async_send(&messenger);
}

static void on_message(uv_async_t *unused) {
  (void)unused;
  ccm_task_cancel_main();
}

void ccm_shutdown_catch_signals(void) {
  uv_async_init(uv_default_loop(), &messenger, on_message);
  uv_unref((uv_handle_t *)&messenger);
  handle(SIGTERM, ccm_shutdown_begin);
  handle(SIGINT, ccm_shutdown_begin);
  struct sigaction inherited;
  sigaction(SIGHUP, NULL, &inherited);
  if (inherited.sa_handler != SIG_IGN) handle(SIGHUP, ccm_shutdown_begin); /* respects nohup */
  handle(SIGPIPE, SIG_IGN); /* these two become errors of the write that caused them */
  handle(SIGXFSZ, SIG_IGN);
}

static void close_leftover(uv_handle_t *leftover, void *unused) {
  (void)unused;
  if (!uv_is_closing(leftover)) uv_close(leftover, NULL);
}

void ccm_shutdown_finish(void) {
  uv_loop_t *loop = uv_default_loop();
  ccm_handle_close_all(NULL);
  while (uv_run(loop, UV_RUN_DEFAULT) != 0) continue; /* until the last child has been reaped */
  uv_walk(loop, close_leftover, NULL);                /* the runtime's own, static handles */
  uv_run(loop, UV_RUN_DEFAULT);
  fflush(NULL);
  die_of_cause();
}
