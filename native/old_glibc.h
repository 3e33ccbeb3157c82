// Lets the library load on glibc 2.28, as on RHEL 8, when it is built on a newer one. glibc 2.34 moved these functions
// from libdl to libc and gave them a new default version. Their first versions are in every glibc, and do the same.
#pragma once

#include <dlfcn.h>

#if defined(__GLIBC__) && defined(__x86_64__)
#define JCCL_FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__GLIBC__) && defined(__aarch64__)
#define JCCL_FIRST_GLIBC "GLIBC_2.17"
#endif

#ifdef JCCL_FIRST_GLIBC
__asm__(".symver dladdr, dladdr@" JCCL_FIRST_GLIBC);
__asm__(".symver dlerror, dlerror@" JCCL_FIRST_GLIBC);
__asm__(".symver dlopen, dlopen@" JCCL_FIRST_GLIBC);
__asm__(".symver dlsym, dlsym@" JCCL_FIRST_GLIBC);
#endif
