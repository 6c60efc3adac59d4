// Every kind of NVTX range, each from a known function. The first argument chooses the rounds.
#include <flip/flip.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile int sink;
static nvtxDomainHandle_t domain;
static nvtxEventAttributes_t registered = {.version = NVTX_VERSION,
                                           .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                           .messageType = NVTX_MESSAGE_TYPE_REGISTERED};

APART void in_both(void) { ++sink; }
APART void in_second(void) { ++sink; }
APART void in_none(void) { ++sink; }

APART void nested(void) {
  char name[16];
  snprintf(name, sizeof name, "level %d", 1);
  for (int i = 0; i < 2; ++i) sink += nvtxRangePushA(name);
  nvtxRangePushW(L"weiß €");
  for (int i = 0; i < 3; ++i) sink += nvtxRangePop();
}

// Domains, started ranges and FLIP's own regions need not nest.
APART void overlapping(void) {
  nvtxDomainRangePushEx(domain, &registered);
  const nvtxRangeId_t id = nvtxRangeStartA("started");
  in_both();
  nvtxDomainRangePop(domain);
  in_second();
  flip_region_begin("own");
  nvtxRangeEnd(id);
  nvtxRangePushA("outlives own");
  flip_region_end("own");
  nvtxRangePop();
  in_none();
}

static void* end_range(void* id) {
  nvtxRangeEnd(*(nvtxRangeId_t*)id);
  return NULL;
}

int main(int argc, char** argv) {
  domain = nvtxDomainCreateA("solver");
  registered.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxRangePop();
  if (argc > 2) {
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    pthread_t other;
    pthread_create(&other, NULL, end_range, &id);
    pthread_join(other, NULL);
    nvtxRangePop();
  }
  for (int round = atoi(argv[1]); round > 0; --round) {
    nested();
    overlapping();
  }
  nvtxMarkA("done");
  printf("%d\n", sink);
  return 0;
}
