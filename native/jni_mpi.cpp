// The way into C functions that are found by name: those of whichever MPI there is, and NCCL's newer ones.
#include <jni.h>

// Every such function that JCCL uses returns an int and takes at most eight arguments, each an int, a handle or a
// pointer. On x86-64 and aarch64 Linux each of those fills one register or one 8-byte stack slot, and a function
// ignores arguments beyond its own. So one signature serves all, whether handles are ints or pointers.
#if !defined(__linux__) || !(defined(__x86_64__) || defined(__aarch64__))
#error "check this platform's calling convention against the comment above"
#endif

extern "C" JNIEXPORT jint JNICALL Java_io_jccl_internal_os_CFunction_invoke(JNIEnv*, jclass, jlong function, jlong a,
                                                                            jlong b, jlong c, jlong d, jlong e, jlong f,
                                                                            jlong g, jlong h) {
  using Function = int (*)(jlong, jlong, jlong, jlong, jlong, jlong, jlong, jlong);
  return reinterpret_cast<Function>(function)(a, b, c, d, e, f, g, h);
}
