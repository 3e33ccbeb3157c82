package io.jccl.internal.cli.doctor;

import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** The runnable jar's {@code doctor} command. */
@Command(name = "doctor", mixinStandardHelpOptions = true, description = DoctorJob.DESCRIPTION)
public final class DoctorCommand implements Callable<Integer> {
    @Override
    public Integer call() {
        return new DoctorJob().run();
    }
}
