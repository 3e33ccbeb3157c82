// Switches a thread's CUDA context and capture mode in one crossing from Java, where JavaCPP would take three. Java
// passes in CUDA's functions, so that libjccl links to none of NVIDIA's libraries.
#include <jni.h>

namespace {

// Only ContextSwitch's initialiser writes these, and the JVM orders it before any other call of that class.
int (*get_current)(void** context);
int (*set_current)(void* context);
int (*exchange_capture_mode)(int* mode);

// What the thread had before it entered.
struct Saved {
  void* context;
  int capture_mode;
};

constexpr int kCaptureModeRelaxed = 2;

}  // namespace

extern "C" {

JNIEXPORT jint JNICALL Java_io_jccl_internal_cuda_ContextSwitch_bind(JNIEnv*, jclass, jlong get, jlong set,
                                                                     jlong exchange) {
  get_current = reinterpret_cast<decltype(get_current)>(get);
  set_current = reinterpret_cast<decltype(set_current)>(set);
  exchange_capture_mode = reinterpret_cast<decltype(exchange_capture_mode)>(exchange);
  return sizeof(Saved);
}

JNIEXPORT jboolean JNICALL Java_io_jccl_internal_cuda_ContextSwitch_isCurrent(JNIEnv*, jclass, jlong context) {
  void* current = nullptr;
  return get_current(&current) == 0 && current == reinterpret_cast<void*>(context);
}

// The exchange fails only when CUDA as a whole has, which the call that follows reports.
JNIEXPORT jint JNICALL Java_io_jccl_internal_cuda_ContextSwitch_switchTo(JNIEnv*, jclass, jlong context, jlong saved) {
  auto* before = reinterpret_cast<Saved*>(saved);
  auto* wanted = reinterpret_cast<void*>(context);
  int status = get_current(&before->context);
  if (status == 0 && before->context != wanted) status = set_current(wanted);
  if (status != 0) return status;
  before->capture_mode = kCaptureModeRelaxed;
  exchange_capture_mode(&before->capture_mode);
  return 0;
}

JNIEXPORT jint JNICALL Java_io_jccl_internal_cuda_ContextSwitch_switchBack(JNIEnv*, jclass, jlong context,
                                                                           jlong saved) {
  auto* before = reinterpret_cast<Saved*>(saved);
  exchange_capture_mode(&before->capture_mode);
  return before->context == reinterpret_cast<void*>(context) ? 0 : set_current(before->context);
}

}  // extern "C"
