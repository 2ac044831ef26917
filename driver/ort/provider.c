// WeftExecutionProvider, and the factory through which ONNX Runtime finds it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/ort/divide.h"
#include "driver/ort/kernel.h"

static const char provider_name[] = "WeftExecutionProvider";
// The runtime keeps a provider's options among the session's, behind this.
#define OPTION_PREFIX "ep.weftexecutionprovider."

typedef struct {
  OrtEp base;
  weft_session *session;
  const OrtLogger *logger;
  bool has_spoken;  // it has taken nodes, or warned that it takes none
} provider;

// ---- Taking nodes

static weft_status fuse(view *v, const view_part *part, OrtEpGraphSupportInfo *support) {
  const OrtNode **nodes;
  VIEW_NEW(v, nodes, part->node_count);
  for (size_t n = 0; n < part->node_count; n++) nodes[n] = part->nodes[n]->source;
  OrtNodeFusionOptions options = {ORT_API_VERSION, .drop_constant_initializers = true};
  return ort_check(ort.GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, nodes, part->node_count, &options));
}

// The runtime offers subgraphs before their graph, and a graph again after it has inlined functions.
static weft_status log_share(provider *p, const OrtGraph *graph, size_t taken, size_t all, size_t parts) {
  const OrtNode *parent;
  char line[160];
  ORT_TRY(Graph_GetParentNode(graph, &parent));
  snprintf(line, sizeof line, "Weft takes %zu of %zu nodes, in %zu parts%s", taken, all, parts,
           taken < all ? "; weft.left_nodes() says why it leaves the others" : "");
  ort_enum level = taken || parent || p->has_spoken ? ORT_LOGGING_LEVEL_INFO : ORT_LOGGING_LEVEL_WARNING;
  p->has_spoken |= taken || !parent;
  return ort_check(ort.Logger_LogMessage(p->logger, level, line, __FILE__, __LINE__, provider_name));
}

static weft_status take_nodes(provider *p, view *v, const OrtGraph *graph, OrtEpGraphSupportInfo *support) {
  view_part *parts;
  size_t count, taken = 0;
  WEFT_TRY(view_read(v, graph));
  WEFT_TRY(divide(v, p->session, &parts, &count));
  for (size_t i = 0; i < count; taken += parts[i++].node_count) WEFT_TRY(fuse(v, &parts[i], support));
  return log_share(p, graph, taken, v->node_count, count);
}

static OrtStatus *get_capability(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *support) {
  view v = {0};
  weft_status status = take_nodes((provider *)ep, &v, graph, support);
  view_free(&v);
  return ort_status(status);
}

static void release_kernels(OrtEp *ep, OrtNodeComputeInfo **kernels, size_t count) {
  (void)ep;
  for (size_t i = 0; i < count; i++) kernel_destroy(kernels[i]), kernels[i] = NULL;
}

static OrtStatus *compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **kernels, OrtNode **context_nodes) {
  (void)context_nodes;
  for (size_t i = 0; i < count; i++) {
    weft_status status = kernel_create(((provider *)ep)->session, graphs[i], fused[i], &kernels[i]);
    if (status != WEFT_OK) return release_kernels(ep, kernels, i), ort_status(status);
  }
  return NULL;
}

// ---- A provider's life

static weft_status create_session(const OrtKeyValuePairs *entries, weft_session **session) {
  const char *const *keys, *const *values;
  size_t all;
  ort.GetKeyValuePairs(entries, &keys, &values, &all);
  for (size_t i = 0; i < all; i++)
    if (strcmp(keys[i], OPTION_PREFIX "oracle") == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "`oracle` is only for LiteRT");
  const char **ours = calloc(2 * all + 1, sizeof *ours);
  if (!ours) return WEFT_OUT_OF_MEMORY();
  int count = 0;
  for (size_t i = 0; i < all; i++) {
    if (strncmp(keys[i], OPTION_PREFIX, strlen(OPTION_PREFIX)) != 0) continue;
    ours[all + count] = values[i];
    ours[count++] = keys[i] + strlen(OPTION_PREFIX);
  }
  weft_status status = weft_session_create(ours, ours + all, count, session);
  free(ours);
  return status;
}

static weft_status read_options(const OrtSessionOptions *options, weft_session **session) {
  OrtKeyValuePairs *entries;
  ORT_TRY(GetSessionOptionsConfigEntries(options, &entries));
  weft_status status = create_session(entries, session);
  ort.ReleaseKeyValuePairs(entries);
  return status;
}

static const char *get_name(const OrtEp *ep) { return (void)ep, provider_name; }

static OrtStatus *create_provider(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t device_count,
                                  const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **created) {
  (void)factory, (void)devices, (void)metadata, (void)device_count;
  provider *p = malloc(sizeof *p);
  if (!p) return ort_status(WEFT_OUT_OF_MEMORY());
  *p = (provider){{ORT_API_VERSION, get_name, get_capability, compile, release_kernels, {0}}, .logger = logger};
  weft_status status = read_options(options, &p->session);
  if (status != WEFT_OK) return free(p), ort_status(status);
  *created = &p->base;
  return NULL;
}

static void release_provider(OrtEpFactory *factory, OrtEp *ep) {
  (void)factory;
  weft_session_destroy(((provider *)ep)->session);
  free(ep);
}

// ---- The factory

// The simulator runs on the processor, and its tensors are in the host's memory.
static OrtStatus *list_devices(OrtEpFactory *factory, const OrtHardwareDevice *const *hardware, size_t hardware_count,
                               OrtEpDevice **devices, size_t room, size_t *count) {
  *count = 0;
  for (size_t i = 0; room && i < hardware_count; i++) {
    if (ort.HardwareDevice_Type(hardware[i]) != OrtHardwareDeviceType_CPU) continue;
    OrtStatus *status = ort.GetEpApi()->CreateEpDevice(factory, hardware[i], NULL, NULL, devices);
    *count = !status;
    return status;
  }
  return NULL;
}

static const char *get_factory_name(const OrtEpFactory *factory) { return (void)factory, provider_name; }
static const char *get_vendor(const OrtEpFactory *factory) { return (void)factory, "Weft"; }
static uint32_t get_vendor_id(const OrtEpFactory *factory) { return (void)factory, 0; }
static const char *get_version(const OrtEpFactory *factory) { return (void)factory, WEFT_VERSION; }
static bool is_stream_aware(const OrtEpFactory *factory) { return (void)factory, false; }

static OrtStatus *no_allocator(OrtEpFactory *factory, const OrtMemoryInfo *memory, const OrtKeyValuePairs *options,
                               OrtAllocator **allocator) {
  (void)factory, (void)memory, (void)options;
  *allocator = NULL;
  return NULL;
}

static OrtStatus *no_data_transfer(OrtEpFactory *factory, OrtDataTransferImpl **transfer) {
  (void)factory;
  *transfer = NULL;
  return NULL;
}

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **factories, size_t room, size_t *count) {
  static OrtEpFactory factory = {.ort_version_supported = ORT_API_VERSION,
                                 .GetName = get_factory_name,
                                 .GetVendor = get_vendor,
                                 .GetSupportedDevices = list_devices,
                                 .CreateEp = create_provider,
                                 .ReleaseEp = release_provider,
                                 .GetVendorId = get_vendor_id,
                                 .GetVersion = get_version,
                                 .CreateAllocator = no_allocator,
                                 .CreateDataTransfer = no_data_transfer,
                                 .IsStreamAware = is_stream_aware};
  (void)name, (void)logger;
  OrtStatus *status = ort_connect(base);
  *count = !status && room;
  if (*count) *factories = &factory;
  return status;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) { return (void)factory, NULL; }
