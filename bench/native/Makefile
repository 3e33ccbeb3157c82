# The C contenders, and stand-ins for NVIDIA's libraries whose calls return at once. bench/run calls this.
OUT := ../target/native
CUDA_MAJOR ?= 13
# GCC would turn the rewriting of inputs into "rep movs", which treats the cache otherwise than the JVM's copy does.
CFLAGS := -std=c11 -D_POSIX_C_SOURCE=200809L -O3 -Wall -Wextra -Werror -fno-builtin-memcpy
PLAYER := player.c player.h Makefile

DRIVER := $(OUT)/instant/libcuda.so.1
RUNTIME := $(OUT)/instant/libcudart.so.$(CUDA_MAJOR)
NCCL := $(OUT)/instant/libnccl.so.2
STAND_IN = mkdir -p $(@D) && $(CC) $(CFLAGS) -Wno-unused-parameter -shared -fPIC -Wl,-soname,$(@F) -o $@ $<

.PHONY: all
all: $(OUT)/open-mpi $(OUT)/nccl $(if $(MPICH),$(OUT)/mpich) $(if $(INTEL_MPI),$(OUT)/intel-mpi)

$(OUT)/open-mpi: mpi.c $(PLAYER)
	mkdir -p $(@D) && mpicc $(CFLAGS) -o $@ $(filter %.c,$^)

$(OUT)/mpich: mpi.c $(PLAYER)
	mkdir -p $(@D) && MPICH_CC=$(CC) '$(MPICH)/bin/mpicc' $(CFLAGS) -o $@ $(filter %.c,$^) -Wl,-rpath,'$(MPICH)/lib'

# Intel MPI's runtime comes without a header, and has MPICH's ABI.
$(OUT)/intel-mpi: mpi.c $(PLAYER)
	mkdir -p $(@D) && $(CC) $(CFLAGS) -I'$(MPICH)/include' -o $@ $(filter %.c,$^) '$(INTEL_MPI)/lib/libmpi.so.12' \
	  -Wl,-rpath,'$(INTEL_MPI)/lib'

# It records only the libraries' names, so the same program runs on NVIDIA's.
$(OUT)/nccl: nccl.c nvidia.h $(PLAYER) $(RUNTIME) $(NCCL)
	mpicc $(CFLAGS) -o $@ $(filter %.c,$^) $(RUNTIME) $(NCCL) -Wl,-rpath-link,$(OUT)/instant

$(DRIVER): instant/driver.c nvidia.h Makefile
	$(STAND_IN)

# JavaCPP's glue asks for symbols whose version is the library's name.
$(RUNTIME): instant/runtime.c nvidia.h $(DRIVER)
	$(STAND_IN) -Wl,--default-symver $(DRIVER)

$(NCCL): instant/nccl.c nvidia.h Makefile
	$(STAND_IN)
