package io.jccl.internal.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.cuda.Cuda;
import io.jccl.internal.cuda.Libraries;
import io.jccl.internal.nccl.Nccl;
import io.jccl.internal.nccl.NcclSettings;
import io.jccl.internal.os.Host;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Helper;
import io.jccl.internal.spi.Wire;
import java.util.ArrayList;
import java.util.List;

/**
 * What one rank finds of GPUs and NCCL.
 *
 * @param gpus for each visible GPU, a name that is equal wherever NCCL would take it for the same one
 * @param problem why NCCL cannot be used here, or ""
 * @param seemsToHaveGpu whether falling back on the host deserves a warning
 * @param mayShareGpu whether the user has told NCCL to allow several ranks on a GPU
 */
public record GpuSurvey(List<String> gpus, String problem, boolean seemsToHaveGpu, boolean mayShareGpu) {
    static final GpuSurvey NOT_MADE = new GpuSurvey(List.of(), "it was not looked for", false, false);

    /** Looks on another thread, since a sick driver can hang the first call into it. */
    public static GpuSurvey make(Deadline deadline) {
        return Helper.call("gpu-survey", deadline, () -> {
            try {
                Libraries.loadDriver();
            } catch (JcclException e) {
                return new GpuSurvey(List.of(), String.valueOf(e.getMessage()), false, false);
            }
            try {
                return withDriver();
            } catch (JcclException e) {
                return new GpuSurvey(List.of(), String.valueOf(e.getMessage()), true, false);
            }
        });
    }

    static GpuSurvey read(Wire.Reader in) {
        List<String> gpus = new ArrayList<>();
        for (int left = in.getLength(1); left > 0; left--) {
            gpus.add(in.getString());
        }
        return new GpuSurvey(gpus, in.getString(), in.getBoolean(), in.getBoolean());
    }

    void write(Wire.Writer out) {
        out.putInt(gpus.size());
        for (String gpu : gpus) {
            out.putString(gpu);
        }
        out.putString(problem).putBoolean(seemsToHaveGpu).putBoolean(mayShareGpu);
    }

    private static GpuSurvey withDriver() {
        List<String> busIds = Cuda.busIds();
        if (busIds.isEmpty()) {
            return new GpuSurvey(List.of(), "CUDA sees no GPU; check CUDA_VISIBLE_DEVICES", false, false);
        }
        Nccl.load();
        String hostId = NcclSettings.get("NCCL_HOSTID");
        // NCCL tells hosts apart by name and boot ID. A hash keeps the list short for a thousand ranks of eight GPUs.
        String host = hostId != null
                ? hostId
                : Host.name() + "/" + Integer.toHexString(Host.bootId().hashCode());
        return new GpuSurvey(
                busIds.stream().map(id -> id + "@" + host).toList(),
                "",
                true,
                "1".equals(NcclSettings.get("NCCL_MULTI_RANK_GPU_ENABLE")));
    }
}
