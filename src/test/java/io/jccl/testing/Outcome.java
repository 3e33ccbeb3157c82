package io.jccl.testing;

import static org.assertj.core.api.Assertions.assertThat;

/** How a {@link Job} ended, with its standard output and error as one. */
public record Outcome(int status, String output) {
    /** Asserts exit status 0, and returns the output. */
    public String succeeded() {
        assertThat(status).as("exit status of:%n%s", output).isZero();
        return checkedOutput();
    }

    /** Asserts any other exit status, and returns the output. */
    public String failed() {
        assertThat(status).as("exit status of:%n%s", output).isNotZero();
        return checkedOutput();
    }

    /** A crash is never the failure that a test is after. */
    private String checkedOutput() {
        assertThat(output).doesNotContain("A fatal error has been detected by the Java Runtime");
        return output;
    }
}
