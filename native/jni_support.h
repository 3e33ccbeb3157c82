// What the JNI entry points share.
#pragma once

#include <jni.h>

// Declares the native method `name` of a class in io.jccl.internal.os.
#define JCCL_NATIVE(result, class_name, name) \
  extern "C" JNIEXPORT result JNICALL Java_io_jccl_internal_os_##class_name##_##name

namespace jccl {

template <class T = char>
T* At(jlong address) {
  return reinterpret_cast<T*>(address);
}

// Holds a primitive array still for a scope, in which no other JNI call may be made. With no array, offsets are
// addresses.
class Pinned {
 public:
  Pinned(JNIEnv* env, jobject array)
      : env_(env),
        array_(static_cast<jarray>(array)),
        base_(array ? env->GetPrimitiveArrayCritical(array_, nullptr) : nullptr) {}

  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

  ~Pinned() {
    if (base_) {
      env_->ReleasePrimitiveArrayCritical(array_, base_, 0);
    }
  }

  // If so, an OutOfMemoryError is pending.
  bool failed() const { return array_ && !base_; }

  char* At(jlong offset) const { return jccl::At(reinterpret_cast<jlong>(base_) + offset); }

 private:
  JNIEnv* env_;
  jarray array_;
  void* base_;
};

// The source and the target of one operation. An array that is both is pinned once: a JVM that pins by copying
// (-Xcheck:jni) would otherwise write the stale source back over the result.
class PinnedPair {
 public:
  PinnedPair(JNIEnv* env, jobject source, jobject target)
      : same_(source && target && env->IsSameObject(source, target)),
        source_(env, source),
        target_(env, same_ ? nullptr : target) {}

  bool failed() const { return source_.failed() || target_.failed(); }
  char* Source(jlong offset) const { return source_.At(offset); }
  char* Target(jlong offset) const { return (same_ ? source_ : target_).At(offset); }

 private:
  bool same_;
  Pinned source_;
  Pinned target_;
};

}  // namespace jccl
