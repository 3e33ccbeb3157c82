package io.jccl.kit.probe;

import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Trials that share their processes. Each process runs the body, with the variables in its environment. */
record Probe(String name, Layout layout, Map<String, String> variables, Consumer<Rank> body) {
    static final List<Probe> ALL = List.of(
            new Probe("devices", Layout.ONE_PROCESS, CudaProbes::devices),
            new Probe("streams", Layout.ONE_PROCESS, CudaProbes::streams),
            new Probe("graph-capture", Layout.ONE_PROCESS, CudaProbes::graphCapture),
            new Probe("peer-copies", Layout.TWO_THREADS, CudaProbes::peerCopies),
            new Probe("unique-id", Layout.ONE_PROCESS, ConnectingProbes::uniqueId),
            new Probe("one-rank", Layout.ONE_PROCESS, DataProbes::oneRank),
            new Probe("memory", Layout.ANY_TWO, CudaProbes::memory),
            new Probe("one-queue", Layout.ANY_TWO, Map.of("CUDA_DEVICE_MAX_CONNECTIONS", "1"), CudaProbes::oneQueue),
            new Probe("lazy-connecting", Layout.ANY_TWO, ConnectingProbes::lazy),
            new Probe("eager-connecting", Layout.ANY_TWO, Map.of("NCCL_RUNTIME_CONNECT", "0"), ConnectingProbes::eager),
            new Probe("ring-connecting", Layout.ANY_TWO, ConnectingProbes::ring),
            new Probe(
                    "uneven-hosts",
                    Layout.TWO_HOSTS,
                    Map.of("NCCL_RUNTIME_CONNECT", "0", "NCCL_MULTI_RANK_GPU_ENABLE", "1"),
                    ConnectingProbes::unevenHosts),
            new Probe("one-sided-group", Layout.ANY_TWO, ConnectingProbes::oneSidedGroup),
            new Probe("arithmetic", Layout.ANY_TWO, DataProbes::arithmetic),
            new Probe("messages", Layout.ANY_TWO, DataProbes::messages),
            new Probe("batches", Layout.ANY_TWO, DataProbes::batches),
            new Probe("work-queue", Layout.ANY_TWO, Map.of("NCCL_RUNTIME_CONNECT", "0"), WorkQueueProbes::workQueue),
            new Probe("abort", Layout.ANY_TWO, LeavingProbes::abort),
            new Probe(
                    "shared-abort",
                    Layout.ANY_TWO,
                    Map.of("NCCL_COMM_SPLIT_SHARE_RESOURCES", "1"),
                    LeavingProbes::sharedAbort),
            new Probe("revoke", Layout.ANY_TWO, LeavingProbes::revoke),
            new Probe("destroy-between-hosts", Layout.TWO_HOSTS, LeavingProbes::destroyBetweenHosts),
            new Probe("destroy-on-one-host", Layout.ONE_HOST, LeavingProbes::destroyOnOneHost),
            new Probe(
                    "destroy-without-cumem",
                    Layout.ONE_HOST,
                    Map.of("NCCL_CUMEM_ENABLE", "0"),
                    LeavingProbes::destroyWithoutCuMem),
            new Probe("destroy-in-one-process", Layout.TWO_THREADS, LeavingProbes::destroyInOneProcess),
            new Probe(
                    "destroy-beside-an-abort",
                    Layout.ONE_GPU,
                    Map.of("NCCL_MULTI_RANK_GPU_ENABLE", "1"),
                    LeavingProbes::destroyBesideAnAbort),
            new Probe("dead-peer-between-hosts", Layout.TWO_HOSTS, FailureProbes::deadPeerBetweenHosts),
            new Probe("dead-peer-on-one-host", Layout.ONE_HOST, FailureProbes::deadPeerOnOneHost),
            new Probe("dead-peer-in-a-split", Layout.ANY_TWO, FailureProbes::deadPeerInASplit),
            new Probe("lost-message", Layout.TWO_HOSTS, FailureProbes::lostMessage),
            new Probe("shared-gpu", Layout.ONE_GPU, ConnectingProbes::sharedGpu),
            new Probe(
                    "shared-gpu-enabled",
                    Layout.ONE_GPU,
                    Map.of("NCCL_MULTI_RANK_GPU_ENABLE", "1"),
                    ConnectingProbes::sharedGpuEnabled),
            new Probe("mismatch", Layout.ANY_TWO, FailureProbes::mismatch));

    Probe(String name, Layout layout, Consumer<Rank> body) {
        this(name, layout, Map.of(), body);
    }
}
