package io.jccl.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/**
 * Marks a class of jobs that {@code mpi-launch/test} runs at the lowest priority, in the time that other jobs spend waiting.
 * Leave it off a class that asserts how long something takes, or that measures the machine's free memory.
 */
@Tag("overlapped")
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
public @interface Overlapped {}
