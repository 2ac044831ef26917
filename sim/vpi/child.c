#include "sim/vpi/child.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sim/vpi/protocol.h"

static pthread_mutex_t running_lock = PTHREAD_MUTEX_INITIALIZER;
static child *running;

static void set_running(child *c, bool runs) {
  pthread_mutex_lock(&running_lock);
  child **link = &running;
  while (*link && *link != c) link = &(*link)->next;
  *link = runs ? c : c->next;
  pthread_mutex_unlock(&running_lock);
}

// A program may exit with devices open. Their simulators get a moment to complete their waves, and are then reaped.
__attribute__((destructor)) static void end_running(void) {
  enum { STEPS = 1000, STEP_MILLISECONDS = 5 };
  if (pthread_mutex_trylock(&running_lock) != 0) return;
  for (const child *c = running; c; c = c->next) {
    if (c->parent != getpid()) continue;
    shutdown(c->socket, SHUT_RDWR);
    for (int step = 0; step < 2 * STEPS && waitpid(c->pid, NULL, WNOHANG) == 0; step++) {
      if (step == STEPS) kill(-c->pid, SIGKILL);
      poll(NULL, 0, STEP_MILLISECONDS);
    }
  }
  pthread_mutex_unlock(&running_lock);
}

int child_clear_descriptor(int descriptor) {
  if (descriptor < 0 || descriptor > LINK_IMAGE) return descriptor;
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, LINK_IMAGE + 1);
  close(descriptor);
  return moved;
}

static weft_status has_ended(const child *c) { return WEFT_FAIL(WEFT_IO, "%s", c->ending); }

// The child leads its own process group: Ctrl-C is for the parent to handle, and one signal ends all that it started.
static int spawn(child *c, const char *const *arguments, int socket, int image) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, c->log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, c->log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, LINK_SOCKET);
  posix_spawn_file_actions_adddup2(&files, image, LINK_IMAGE);
  posix_spawn_file_actions_addclosefrom_np(&files, LINK_IMAGE + 1);

  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  int error = posix_spawnp(&c->pid, arguments[0], &files, &attributes, (char *const *)arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

weft_status child_start(child *c, const char *const *arguments, int image) {
  int ends[2] = {-1, -1};
  int error = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;
  *c = (child){.name = arguments[0], .parent = getpid(), .socket = child_clear_descriptor(ends[0])};
  c->log = child_clear_descriptor(memfd_create("log", MFD_CLOEXEC));
  int theirs = child_clear_descriptor(ends[1]);
  if (!error) error = c->socket < 0 || c->log < 0 || theirs < 0 ? EMFILE : spawn(c, arguments, theirs, image);
  close(theirs);
  if (!error) {
    set_running(c, true);
    return WEFT_OK;
  }
  close(c->socket);
  close(c->log);
  c->pid = 0;
  snprintf(c->ending, sizeof c->ending, "cannot run %s: %s%s", c->name, strerror(error),
           error == ENOENT ? "; the vpi back end needs Icarus Verilog (package iverilog) on the PATH" : "");
  return has_ended(c);
}

bool child_take_log(child *c, char text[CHILD_LOG_BYTES]) {
  struct stat log;
  *text = '\0';
  if (!c->pid || fstat(c->log, &log) != 0 || log.st_size == c->log_read) return false;
  ssize_t length = pread(c->log, text, CHILD_LOG_BYTES - 1, c->log_read);
  while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
  text[length > 0 ? length : 0] = '\0';
  c->log_read = log.st_size;
  return length > 0;
}

// A process that has closed its socket is exiting, and then the signal does not change its status. Returns that status,
// or 0 if the program lets the system reap its children.
static int end(child *c, char log[CHILD_LOG_BYTES]) {
  int status = 0;
  set_running(c, false);
  if (getpid() == c->parent) {
    kill(-c->pid, SIGKILL);
    while (waitpid(c->pid, &status, 0) < 0 && errno == EINTR) continue;
  }
  child_take_log(c, log);
  close(c->socket);
  close(c->log);
  c->pid = 0;
  return status;
}

void child_stop(child *c) {
  char log[CHILD_LOG_BYTES];
  if (!c->pid) return;
  end(c, log);
  snprintf(c->ending, sizeof c->ending, "%s was stopped", c->name);
}

// `waited` is how long it has been silent, or 0 if it has closed its socket. Returns whether it ended well.
static bool bury(child *c, int waited) {
  char log[CHILD_LOG_BYTES], how[96];
  int status = end(c, log);
  if (waited) {
    snprintf(how, sizeof how, "did not answer in %d s, and was stopped (WEFT_VPI_TIMEOUT sets that time)", waited);
  } else if (WIFSIGNALED(status)) {
    snprintf(how, sizeof how, "died on signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
  } else {
    snprintf(how, sizeof how, "ended with status %d", WEXITSTATUS(status));
  }
  snprintf(c->ending, sizeof c->ending, "%s %s%s%s", c->name, how, *log ? ":\n" : "", log);
  return !waited && status == 0;
}

// Counts in short steps, so that time in which this process is stopped or asleep is not held against the child.
static bool hears_within(const child *c, int seconds) {
  enum { STEPS_A_SECOND = 4 };
  struct pollfd watched = {.fd = c->socket, .events = POLLIN};
  for (int64_t steps = (int64_t)seconds * STEPS_A_SECOND; steps > 0;) {
    int ready = poll(&watched, 1, 1000 / STEPS_A_SECOND);
    if (ready > 0) return true;
    steps -= ready == 0 || errno != EINTR;
  }
  return false;
}

weft_status child_send(child *c, const void *packet, size_t size) {
  if (!c->pid) return has_ended(c);
  if (getpid() != c->parent) return WEFT_FAIL(WEFT_BAD_INPUT, "a vpi device does not survive a fork: open another");
  if (send(c->socket, packet, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size) return WEFT_OK;
  bury(c, 0);
  return has_ended(c);
}

weft_status child_receive(child *c, void *packet, size_t size, int seconds) {
  if (!c->pid) return has_ended(c);
  bool heard = hears_within(c, seconds);
  if (heard && recv(c->socket, packet, size, MSG_DONTWAIT) > 0) return WEFT_OK;
  bury(c, heard ? 0 : seconds);
  return has_ended(c);
}

weft_status child_finish(child *c, int seconds) {
  return bury(c, hears_within(c, seconds) ? 0 : seconds) ? WEFT_OK : has_ended(c);
}

double child_cpu_seconds(const child *c) {
  clockid_t clock;
  struct timespec used;
  if (!c->pid || clock_getcpuclockid(c->pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return -1;
  return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}
