// io.jccl.internal.os.Memory
#include <cstdlib>
#include <cstring>

#include "copy.h"
#include "jni_support.h"

using namespace jccl;

JCCL_NATIVE(jlong, Memory, malloc)(JNIEnv*, jclass, jlong bytes) {
  void* memory;
  return posix_memalign(&memory, 64, bytes > 0 ? bytes : 1) == 0 ? reinterpret_cast<jlong>(memory) : 0;
}

JCCL_NATIVE(void, Memory, free)(JNIEnv*, jclass, jlong address) { std::free(At(address)); }

JCCL_NATIVE(void, Memory, copyNative)(JNIEnv*, jclass, jlong source, jlong target, jlong bytes) {
  if (bytes > 0) {
    std::memmove(At(target), At(source), bytes);
  }
}

JCCL_NATIVE(void, Memory, copyPinned)
(JNIEnv* env, jclass, jobject source_array, jlong source, jobject target_array, jlong target, jlong bytes) {
  PinnedPair arrays(env, source_array, target_array);
  if (!arrays.failed()) {
    std::memmove(arrays.Target(target), arrays.Source(source), bytes);
  }
}

JCCL_NATIVE(void, Memory, copyPinnedUncached)
(JNIEnv* env, jclass, jobject source_array, jlong source, jobject target_array, jlong target, jlong bytes) {
  PinnedPair arrays(env, source_array, target_array);
  if (!arrays.failed()) {
    CopyUncached(arrays.Target(target), arrays.Source(source), bytes);
  }
}

JCCL_NATIVE(jobject, Memory, newView)(JNIEnv* env, jclass, jlong address, jint bytes) {
  return env->NewDirectByteBuffer(At(address), bytes);
}

JCCL_NATIVE(jlong, Memory, addressOf)(JNIEnv* env, jclass, jobject buffer) {
  return reinterpret_cast<jlong>(env->GetDirectBufferAddress(buffer));
}

// A read-only heap buffer hides its array from Java. These fields have had their names since Java 1.4.
JCCL_NATIVE(jobject, Memory, heapArray)(JNIEnv* env, jclass, jobject buffer) {
  jfieldID field = env->GetFieldID(env->GetObjectClass(buffer), "hb", "[B");
  return field ? env->GetObjectField(buffer, field) : nullptr;
}

JCCL_NATIVE(jint, Memory, heapOffset)(JNIEnv* env, jclass, jobject buffer) {
  jfieldID field = env->GetFieldID(env->GetObjectClass(buffer), "offset", "I");
  return field ? env->GetIntField(buffer, field) : 0;
}

JCCL_NATIVE(void, Memory, prefetchForWrite)(JNIEnv*, jclass, jlong address) {
#if defined(__x86_64__)
  // The builtin would need a compiler flag for this instruction, which older x86-64 CPUs take as a no-op.
  asm volatile("prefetchw %0" : : "m"(*At(address)));
#else
  __builtin_prefetch(At(address), 1);
#endif
}
