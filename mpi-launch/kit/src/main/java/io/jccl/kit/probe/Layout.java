package io.jccl.kit.probe;

/** Where a probe's ranks run. */
enum Layout {
    ONE_PROCESS(1, 1),
    /** One process with two GPUs. */
    TWO_THREADS(1, 2),
    /** {@link #ONE_HOST} if there are two GPUs, and otherwise {@link #TWO_HOSTS}. */
    ANY_TWO(2, 1),
    /** Two processes, each with a GPU. */
    ONE_HOST(2, 2),
    /** Two processes that NCCL takes for two hosts, and connects by sockets. They may share a GPU. */
    TWO_HOSTS(2, 1),
    /** Two processes of one host, on the same GPU. */
    ONE_GPU(2, 1);

    final int processes;
    final int gpusNeeded;

    Layout(int processes, int gpusNeeded) {
        this.processes = processes;
        this.gpusNeeded = gpusNeeded;
    }

    boolean separatesHosts(int gpus) {
        return this == TWO_HOSTS || (this == ANY_TWO && gpus == 1);
    }

    int gpuOf(int rank, int gpus) {
        return this == ONE_GPU ? 0 : rank % gpus;
    }
}
