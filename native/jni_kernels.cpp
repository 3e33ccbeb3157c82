// io.jccl.internal.os.Kernels
#include "jni_support.h"
#include "kernels.h"

using namespace jccl;

namespace {

void Run(jlong kernel, char** table, jint sources, jint targets, jlong count, jint divisor) {
  reinterpret_cast<Kernel>(kernel)({table, sources, table + sources, targets, static_cast<size_t>(count), divisor});
}

}  // namespace

JCCL_NATIVE(jlong, Kernels, find)(JNIEnv*, jclass, jint set, jint type, jint op, jint widths) {
  return reinterpret_cast<jlong>(FindKernel(InstructionSet{set}, Type{type}, Op{op}, Widths{widths}));
}

JCCL_NATIVE(void, Kernels, reduce)
(JNIEnv*, jclass, jlong kernel, jlong table, jint sources, jint targets, jlong count, jint divisor) {
  Run(kernel, At<char*>(table), sources, targets, count, divisor);
}

JCCL_NATIVE(void, Kernels, reducePinned)
(JNIEnv* env, jclass, jlong kernel, jlong table_address, jint sources, jint targets, jlong count, jint divisor,
 jobject source_array, jint source_index, jobject target_array) {
  PinnedPair arrays(env, source_array, target_array);
  if (arrays.failed()) {
    return;
  }
  char** table = At<char*>(table_address);
  if (source_array) {
    table[source_index] = arrays.Source(reinterpret_cast<jlong>(table[source_index]));
  }
  table[sources] = arrays.Target(reinterpret_cast<jlong>(table[sources]));
  Run(kernel, table, sources, targets, count, divisor);
}
