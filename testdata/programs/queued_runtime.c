/* Stands in for the OpenMP runtime of a GPU, which the CPU device cannot: copies arrive only when a
 * region waits, and reading device memory from the host crashes. The argument picks a scenario. */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BEGIN = 1, END, TO_DEVICE = 2, FROM_DEVICE, HOST = 2, BYTES = 1000 };
static void (*init)(int, const char *, void *, void *, const char *);
static void (*region_event)(int, int, int, void *, void *, uint64_t *, void *);
static void (*op_event)(int, void *, uint64_t *, uint64_t *, int, void *, int, void *, int, size_t, void *);
static uint64_t region_id, op_id;
static int task_flags;
static char *device, host[BYTES], result[BYTES];

static int set_callback(int event, void *callback) {
  if (event == 12) init = callback;
  if (event == 33) region_event = callback;
  if (event == 34) op_event = callback;
  return 5;
}
static int get_task_info(int level, int *flags) { return *flags = task_flags, 2; }
static void *lookup(const char *name) {
  return !strcmp(name, "ompt_set_callback") ? (void *)set_callback : !strcmp(name, "ompt_get_task_info") ? (void *)get_task_info : NULL;
}

static void region(int endpoint) {
  region_event(1, endpoint, 0, NULL, NULL, &region_id, NULL);
  if (endpoint == END) region_id = 0;
}
static void copy(int op, void *from, int from_device, void *to, int to_device, size_t bytes) {
  for (int endpoint = BEGIN; endpoint <= END; endpoint++) op_event(endpoint, NULL, &region_id, &op_id, op, from, from_device, to, to_device, bytes, NULL);
}
static void send(size_t bytes) { copy(TO_DEVICE, host, HOST, device, 0, bytes); }

/* Sends host, and fetches the same bytes into result. */
static void round_trip(int sends_while_waiting) {
  memset(result, 0, BYTES);
  region(BEGIN);
  send(BYTES);
  copy(FROM_DEVICE, device, 0, result, HOST, BYTES);
  while (sends_while_waiting--) send(BYTES);
  if (!task_flags) memcpy(result, host, BYTES);
  region(END);
}

int main(int argc, char **argv) {
  struct { int (*initialize)(void *, int, void *); void (*finalize)(void *); } *(*start)(unsigned, const char *), *tool;
  start = dlsym(dlopen(getenv("OMP_TOOL_LIBRARIES"), RTLD_NOW), "ompt_start_tool");
  tool = start(201811, "queued");
  tool->initialize(lookup, 0, NULL);
  const char *scenario = argv[1];
  if (!strcmp(scenario, "no-device")) return 0;
  init(0, "gfx90a", NULL, NULL, NULL);
  init(1, "gfx90a", NULL, NULL, NULL);
  device = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(host, 7, BYTES);

  if (!strcmp(scenario, "waits")) round_trip(0);
  if (!strcmp(scenario, "long")) round_trip(3000);
  if (!strcmp(scenario, "nowait")) task_flags = 4, round_trip(0);
  if (!strcmp(scenario, "no-region")) send(BYTES), copy(FROM_DEVICE, device, 0, result, HOST, BYTES);
  if (!strcmp(scenario, "peer")) region(BEGIN), copy(FROM_DEVICE, device, 0, device, 1, BYTES), region(END);
  if (!strcmp(scenario, "killed")) round_trip(0), region(BEGIN), send(BYTES), raise(SIGKILL);
  if (!strcmp(scenario, "fork")) {
    send(BYTES);
    if (!fork()) send(1), send(2), exit(0);
    wait(NULL);
    for (int fd = 3; fd < 100; fd++) close(fd);
    send(BYTES);
  }
  if (!strcmp(scenario, "payloads")) {
    memset(host, 0, BYTES);
    for (int bytes = 0; bytes < BYTES; bytes++) send(bytes);
    for (int bit = 0; bit < 8 * BYTES; bit++) host[bit / 8] = 1 << bit % 8, send(BYTES), host[bit / 8] = 0;
  }
  tool->finalize(NULL);
}
