// An example of an energy autotuner of the MERIC kind. It tries each value of a knob, such as a CPU's top
// frequency, on a region's first visits, and from then on sets the one that took the least energy.
//
//   --tool energy:knob=FILE,values=A/B/C,meter=FILE
//
// Without a knob it only measures. The knob and the meter serve all threads, so it follows only the first.

#include <errno.h>
#include <fcntl.h>
#include <flip/tool.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kMaxValues = 16, kMaxDepth = 64, kTextBytes = 64 };
enum { kOriginal = -1 };  // In place of a value's index: what the knob held at the start.

struct Region {
  struct Region* next;
  const char* name;
  uint64_t visits;
  uint64_t ns;
  uint64_t microjoules;
  int trials;  // So many values have been tried.
  int best;
  uint64_t best_microjoules;
};

struct Visit {
  uint64_t begin_ns;
  uint64_t begin_microjoules;
  int value;
  bool is_trial;
};

static const char* knob;
static const char* meter = "/sys/class/powercap/intel-rapl:0/energy_uj";
static bool has_meter;
static uint64_t meter_range = UINT64_MAX;
static const char* values[kMaxValues];
static int value_count;
static char original[kTextBytes];
static int current = kOriginal;
static bool is_forked;

static struct Region* regions;
static struct Region** last_region = &regions;
static struct Visit visits[kMaxDepth];

// Files are opened each time, since the program may close any descriptor. Long regions can afford that.
static bool read_text(const char* path, char text[kTextBytes]) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const ssize_t size = read(file, text, kTextBytes - 1);
  close(file);
  text[size > 0 ? size : 0] = 0;
  return size >= 0;
}

static bool write_text(const char* path, const char* text) {
  const int file = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
  if (file < 0) return false;
  const bool written = write(file, text, strlen(text)) == (ssize_t)strlen(text);
  return close(file) == 0 && written;
}

static bool read_number(const char* path, uint64_t* number) {
  char text[kTextBytes];
  if (!read_text(path, text)) return false;
  char* end = NULL;
  const uint64_t value = strtoull(text, &end, 10);
  if (end == text) errno = EINVAL;
  if (end != text) *number = value;
  return end != text;
}

// The meter wraps, so this keeps a sum of its own.
static uint64_t microjoules(void) {
  static uint64_t sum;
  static uint64_t previous;
  uint64_t reading = previous;
  has_meter = has_meter && read_number(meter, &reading);
  sum += reading >= previous ? reading - previous : reading + (meter_range - previous);
  previous = reading;
  return sum;
}

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void turn_knob(int value) {
  if (value == current) return;
  const char* text = value == kOriginal ? original : values[value];
  if (write_text(knob, text)) {
    current = value;
  } else if (value_count > 0) {
    dprintf(STDERR_FILENO, "flip energy: cannot set %s to %s: %m; tuning stops\n", knob, text);
    value_count = 0;
  }
}

__attribute__((format(printf, 1, 2))) static const char* fault(const char* format, ...) {
  static char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

static const char* read_values(char* list) {
  for (const char* value = NULL; (value = strsep(&list, "/")) != NULL;) {
    if (*value == 0 || value_count == kMaxValues)
      return "give from 1 to 16 values, as in values=1200000/2400000";
    values[value_count++] = value;
  }
  return NULL;
}

// A meter beside max_energy_range_uj is one of Linux's powercap counters.
static void read_meter_range(void) {
  const char* slash = strrchr(meter, '/');
  char* path = NULL;
  if (asprintf(&path, "%.*smax_energy_range_uj", slash != NULL ? (int)(slash + 1 - meter) : 0, meter) < 0)
    return;
  read_number(path, &meter_range);
  free(path);
}

// The program may change directory.
static const char* absolute(const char* path) {
  const char* resolved = realpath(path, NULL);
  return resolved != NULL ? resolved : path;
}

static const char* process_begin(const char* arguments) {
  static char* const names[] = {"knob", "meter", "values", NULL};
  bool needs_meter = false;
  for (char* rest = strdup(arguments); rest != NULL && *rest != 0;) {
    const char* option = rest;
    char* value = NULL;
    const int index = getsubopt(&rest, names, &value);
    if (index < 0 || value == NULL)
      return fault("'%s' is not understood; write energy:knob=FILE,values=A/B,meter=FILE", option);
    if (index == 0) knob = absolute(value);
    if (index == 1) meter = absolute(value);
    const char* wrong = index == 2 ? read_values(value) : NULL;
    if (wrong != NULL) return wrong;
    needs_meter = true;
  }
  if ((knob != NULL) != (value_count > 0)) return "give both knob=FILE and values=A/B, or neither";
  if (knob != NULL && (!read_text(knob, original) || access(knob, W_OK) != 0))
    return fault("cannot use the knob %s: %m; give a file that you may read and write", knob);
  uint64_t reading = 0;
  has_meter = read_number(meter, &reading);
  if (!has_meter && needs_meter)
    return fault("cannot read the meter %s: %m; give meter=FILE, which holds a count of microjoules", meter);
  read_meter_range();
  return NULL;
}

// The knob is the parent's.
static void process_forked(struct flip_tool_thread* survivor) {
  (void)survivor;
  is_forked = true;
}

// No filter leaves out MPI's calls, and they are too short to retune for.
static int region_registered(struct flip_tool_region* region) { return region->kind != FLIP_TOOL_MPI_CALL; }

// Null if the event is not followed.
static struct Region* region_of(const struct flip_tool_event* event) {
  if (is_forked || event->thread->id != 0 || event->depth >= kMaxDepth) return NULL;
  struct Region* region = event->region->data;
  if (region == NULL && (region = calloc(1, sizeof *region)) != NULL) {
    region->name = event->region->name;
    event->region->data = *last_region = region;
    last_region = &region->next;
  }
  return region;
}

static void enter(const struct flip_tool_event* event) {
  struct Region* region = region_of(event);
  if (region == NULL) return;
  const bool is_new = (event->flags & FLIP_TOOL_RESUMED) == 0;
  const bool is_trial = is_new && region->trials < value_count;
  if (value_count > 0) turn_knob(is_trial ? region->trials : region->best);
  region->visits += is_new;
  visits[event->depth] = (struct Visit){now_ns(), microjoules(), current, is_trial};
}

static void leave(const struct flip_tool_event* event) {
  struct Region* region = region_of(event);
  if (region == NULL) return;
  const struct Visit* visit = &visits[event->depth];
  const uint64_t energy = microjoules() - visit->begin_microjoules;
  region->ns += now_ns() - visit->begin_ns;
  region->microjoules += energy;
  // A visit that was cut short says nothing about the value, and a recursive one may have tried it already.
  if (visit->is_trial && has_meter && event->flags == 0 && visit->value == region->trials) {
    if (region->trials++ == 0 || energy < region->best_microjoules) {
      region->best = visit->value;
      region->best_microjoules = energy;
    }
  }
  turn_knob(event->depth > 0 ? visits[event->depth - 1].value : kOriginal);
}

static void print(const struct Region* region) {
  char joules[kTextBytes] = "unavailable";
  if (has_meter) snprintf(joules, sizeof joules, "%.3f", (double)region->microjoules / 1e6);
  const char* choice = value_count == 0               ? "-"
                       : region->trials < value_count ? "undecided"
                                                      : values[region->best];
  char name[1024];
  snprintf(name, sizeof name, "%s", region->name);
  for (char* c = name; *c != 0; ++c) {
    if ((unsigned char)*c < ' ' || *c == '\x7f') *c = '?';
  }
  dprintf(STDERR_FILENO, "%10" PRIu64 " %10.3f %12s %10s  %s\n", region->visits, (double)region->ns / 1e9,
          joules, choice, name);
}

static void process_end(void) {
  if (is_forked) return;
  dprintf(STDERR_FILENO, "%10s %10s %12s %10s  %s\n", "visits", "seconds", "joules", "best", "region");
  for (const struct Region* region = regions; region != NULL; region = region->next) print(region);
}

const struct flip_tool flip_tool_definition = {.version = FLIP_TOOL_VERSION,
                                               .process_begin = process_begin,
                                               .process_forked = process_forked,
                                               .process_end = process_end,
                                               .region_registered = region_registered,
                                               .enter = enter,
                                               .exit = leave};
