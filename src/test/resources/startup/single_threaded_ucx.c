// Preloaded, makes UCX grant its workers no more than serialized calls, as a UCX built without threads does.
#include <dlfcn.h>
#include <stdint.h>

// The first fields of ucp_worker_attr_t.
struct worker_attributes {
  uint64_t field_mask;
  int thread_mode;
};

enum { THREAD_MODE_FIELD = 1, THREAD_MODE_SERIALIZED = 1 };

int8_t ucp_worker_query(void* worker, struct worker_attributes* attributes) {
  int8_t (*real)(void*, struct worker_attributes*) = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_query");
  int8_t status = real(worker, attributes);
  if ((attributes->field_mask & THREAD_MODE_FIELD) && attributes->thread_mode > THREAD_MODE_SERIALIZED) {
    attributes->thread_mode = THREAD_MODE_SERIALIZED;
  }
  return status;
}
