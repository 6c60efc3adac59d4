// Stands in for libpapi on a machine that we do not have: one with a powercap socket, whose counter is the
// file FAKE_SOCKET, and with presets that are made of software events.

#include <fcntl.h>
#include <papi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kRange = 100000000, kSets = 8 };

static const struct {
  const char* name;
  const char* derived;
  const char* postfix;
} events[] = {
    {"powercap:::ENERGY_UJ:ZONE0"},
    {"powercap:::MAX_ENERGY_RANGE_UJ:ZONE0"},
    {"PAPI_TOT_CYC", "DERIVED_ADD"},
    {"PAPI_TOT_INS", "DERIVED_POSTFIX", "N0|2|*|N1|+|"},
    {"PAPI_FP_OPS", "DERIVED_POSTFIX", "N0|8|*|"},
    {"PAPI_LST_INS", "DERIVED_CMPD"},
    {"PAPI_L1_DCM", "DERIVED_POSTFIX", "N0|4|/|"},
    {"PAPI_STL_ICY", "DERIVED_POSTFIX", "N0|N1|/|"},
    {"PAPI_L2_DCM"},
};

static PAPI_component_info_t components[] = {
    {.name = "perf_event", .disabled = PAPI_ECMP, .disabled_reason = "no default PMU found"},
    {.name = "powercap"},
};

static struct {
  atomic_long microjoules;
  atomic_long readings;
}* socket_state;

static int event_of_set[kSets];
static long start_of_set[kSets];
static int sets;

int PAPI_library_init(int version) {
  const int file = open(getenv("FAKE_SOCKET"), O_RDWR);
  socket_state = mmap(NULL, sizeof *socket_state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return socket_state != MAP_FAILED ? version : PAPI_ESYS;
}

int PAPI_num_components(void) { return 2; }
const PAPI_component_info_t* PAPI_get_component_info(int index) { return &components[index]; }
int PAPI_disable_component(int index) { return PAPI_OK; }
char* PAPI_strerror(int code) { return NULL; }

int PAPI_event_name_to_code(const char* name, int* code) {
  for (*code = 0; *code < (int)(sizeof events / sizeof *events); ++*code) {
    if (strcmp(name, events[*code].name) == 0) return PAPI_OK;
  }
  return PAPI_ENOEVNT;
}

int PAPI_get_event_info(int code, PAPI_event_info_t* info) {
  if (events[code].derived == NULL) return PAPI_OK;
  info->count = 2;
  strcpy(info->name[0], "perf::PAGE-FAULTS");
  strcpy(info->name[1], "perf::MINOR-FAULTS");
  strcpy(info->derived, events[code].derived);
  if (events[code].postfix != NULL) strcpy(info->postfix, events[code].postfix);
  return PAPI_OK;
}

int PAPI_create_eventset(int* set) {
  *set = sets++ % kSets;
  return PAPI_OK;
}

int PAPI_add_named_event(int set, const char* name) {
  return PAPI_event_name_to_code(name, &event_of_set[set]);
}

int PAPI_start(int set) {
  start_of_set[set] = socket_state->microjoules;
  return PAPI_OK;
}

// Like the real component, it knows only where the counter stood at the start and where it stands now.
int PAPI_read(int set, long long* values) {
  *values = event_of_set[set] == 0 ? (socket_state->microjoules - start_of_set[set]) % kRange : kRange;
  ++socket_state->readings;
  return PAPI_OK;
}

int PAPI_stop(int set, long long* values) { return PAPI_OK; }
int PAPI_cleanup_eventset(int set) { return PAPI_OK; }
int PAPI_destroy_eventset(int* set) { return PAPI_OK; }
