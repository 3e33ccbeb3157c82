package io.jccl.internal.cli;

import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** The runnable jar's {@code doctor} command. */
@Command(name = "doctor", mixinStandardHelpOptions = true, description = DoctorJob.DESCRIPTION)
final class DoctorCommand implements Callable<Integer> {
    @Override
    public Integer call() {
        return new DoctorJob().run();
    }
}
