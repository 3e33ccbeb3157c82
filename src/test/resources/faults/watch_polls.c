// Preloaded into a rank, prints the longest run of polls of a busy stream during which the thread never yielded.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local int run;
static _Thread_local int yields;
static int longest;

int cudaStreamQuery(void* stream) {
  int (*query)(void*) = dlsym(RTLD_NEXT, "cudaStreamQuery");
  int status = query(stream);
  run = status == 0 ? 0 : run + 1;
  // Once a wait has begun to yield, it goes on to sleep, which is not seen here.
  if (status == 0) yields = 0;
  if (yields == 0 && run > longest) longest = run;
  return status;
}

int sched_yield(void) {
  yields++;
  return (int)syscall(SYS_sched_yield);
}

__attribute__((destructor)) static void report(void) {
  if (longest > 0) fprintf(stderr, "%d polls before a yield\n", longest);
}
