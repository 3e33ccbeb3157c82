package io.jccl.internal.cli.perf;

import picocli.CommandLine.Option;

/** nccl-tests' flags for what {@code perf} cannot do. Harnesses often spell out every flag, so the defaults are taken. */
final class PerfRefusedFlags {
    static final String CTA_COUNT = "--device_cta_count";

    private static final int DEFAULT_CTA_COUNT = 16;

    @Option(
            names = {"-y", "--stream_null"},
            hidden = true)
    int nullStream;

    @Option(
            names = {"-G", "--cudagraph"},
            hidden = true)
    int graphLaunches;

    @Option(
            names = {"-R", "--local_register"},
            hidden = true)
    int registration;

    @Option(
            names = {"-x", "--cta_policy"},
            hidden = true)
    int ctaPolicy = -1;

    @Option(
            names = {"-D", "--device_implementation"},
            hidden = true)
    int deviceImplementation;

    @Option(names = CTA_COUNT, hidden = true)
    int ctaCount = DEFAULT_CTA_COUNT;

    @Option(
            names = {"-M", "--memory"},
            hidden = true)
    int memoryReport;

    @Option(
            names = {"-I", "--per_iter_timing"},
            hidden = true)
    int perIterationTiming;

    @Option(
            names = {"-K", "--per_iter_skip"},
            hidden = true)
    int perIterationSkip;

    void requireDefaults() {
        require("-y (--stream_null)", nullStream, 0, "JCCL runs every call on a stream of its own");
        require("-G (--cudagraph)", graphLaunches, 0, "perf captures no CUDA graphs");
        require("-R (--local_register)", registration, 0, "JCCL registers no buffers");
        // -1 leaves the policy unset, and 0 names the default policy.
        require("-x (--cta_policy)", ctaPolicy == -1 ? 0 : ctaPolicy, 0, "JCCL sets no CTA policy");
        require("-D (--device_implementation)", deviceImplementation, 0, "JCCL does not use NCCL's device API");
        require("-V (" + CTA_COUNT + ")", ctaCount, DEFAULT_CTA_COUNT, "JCCL does not use NCCL's device API");
        require("-M (--memory)", memoryReport, 0, "perf has no memory report");
        require("-I (--per_iter_timing)", perIterationTiming, 0, "perf does not time single iterations");
        require("-K (--per_iter_skip)", perIterationSkip, 0, "perf does not time single iterations");
    }

    private static void require(String flag, int value, int standard, String reason) {
        PerfArguments.require(value == standard, flag, value, standard + ", because " + reason);
    }
}
