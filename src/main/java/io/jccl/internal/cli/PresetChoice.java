package io.jccl.internal.cli;

import io.jccl.JcclException;
import io.jccl.internal.cli.doctor.DoctorProbes;
import io.jccl.internal.cuda.Cuda;
import io.jccl.internal.cuda.Preset;

/** Prints the major version of CUDA that {@code mpi-launch/run} should build for: this jar's, unless the other fits. */
public final class PresetChoice {
    private PresetChoice() {}

    public static void main(String[] args) {
        Preset preset = Preset.onClassPath();
        try {
            DoctorProbes.bounded("looking for GPUs", Cuda::busIds);
        } catch (JcclException e) {
            preset = preset.other().isRemedyFor(e) ? preset.other() : preset;
        }
        System.out.println(preset.cudaMajor());
    }
}
