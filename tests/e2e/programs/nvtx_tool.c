// A user's tool for NVTX, which prints what it hears. Its handles point nowhere.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static void mark(const char* text) { printf("mark %s\n", text); }
static int push(const char* text) { return printf("push %s\n", text); }
static int pop(void) { return printf("pop\n"); }
static nvtxRangeId_t start(const char* text) { return 1000 + printf("start %s\n", text); }
static void end(nvtxRangeId_t id) { printf("end %lu\n", id); }
static long create(const char* name) { return printf("domain %s\n", name); }
static long register_text(void* domain, const char* text) { return printf("register %p %s\n", domain, text); }
static int push_in(void* domain, const nvtxEventAttributes_t* event) {
  return printf("push %p %p\n", domain, (void*)event->message.registered);
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
  const NvtxExportTableCallbacks* callbacks = get(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, NULL);
  *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)mark;
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, NULL);
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
  *table[NVTX_CBID_CORE2_DomainRegisterStringA] = (NvtxFunctionPointer)register_text;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push_in;
  return 1;
}

#ifdef LINKED_IN
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = InitializeInjectionNvtx2;
#endif
