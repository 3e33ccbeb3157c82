package io.jccl.contract;

import io.jccl.Communicator;
import io.jccl.Jccl;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestTag;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs the contract suite in one rank, or in as many threads as the property {@code threads} says. Its arguments are a
 * folder that the ranks share, and the job's tags.
 *
 * <p>The first failure ends the job, because the ranks are out of step after it.
 */
final class RankMain {
    private static final ThreadLocal<Communicator> WORLD = new ThreadLocal<>();

    private static Path folder;
    private static Set<String> tags;

    private RankMain() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        folder = Path.of(args[0]);
        tags = Set.of(Arrays.copyOfRange(args, 1, args.length));
        Integer threads = Integer.getInteger("threads");
        if (threads != null) {
            Jccl.runThreads(threads, RankMain::runSuite);
            return;
        }
        Class<?> mpi = has(Contract.OWN_MPI) ? null : Class.forName("mpi.MPI");
        if (mpi != null) {
            mpi.getMethod("Init", String[].class).invoke(null, (Object) new String[0]);
        }
        Jccl.run(RankMain::runSuite);
        if (mpi != null) {
            mpi.getMethod("Finalize").invoke(null);
        }
    }

    /** That of the rank whose thread this is. */
    static Communicator world() {
        return WORLD.get();
    }

    static Path folder() {
        return folder;
    }

    static boolean has(String tag) {
        return tags.contains(tag);
    }

    /** Whether it is a test method, as opposed to a class or to one case of a parameterized method. */
    static boolean isMethod(TestIdentifier test) {
        return Set.of("method", "test-template", "test-factory")
                .contains(test.getUniqueIdObject().getLastSegment().getType());
    }

    private static void runSuite(Communicator world) {
        WORLD.set(world);
        PostDiscoveryFilter hasAllTags = test -> FilterResult.includedIf(
                test.getTags().stream().map(TestTag::getName).allMatch(RankMain::has));
        LauncherDiscoveryRequest request = LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectPackage(RankMain.class.getPackageName()))
                .filters(
                        ClassNameFilter.includeClassNamePatterns(System.getProperty("contract", ".*Contract")),
                        hasAllTags)
                .configurationParameter(
                        "junit.jupiter.testclass.order.default", "org.junit.jupiter.api.ClassOrderer$ClassName")
                .configurationParameter(
                        "junit.jupiter.testmethod.order.default", "org.junit.jupiter.api.MethodOrderer$MethodName")
                .build();
        Reporter reporter = new Reporter();
        LauncherFactory.create().execute(request, reporter);
        System.out.println("rank " + world.rank() + " of " + world.size() + ", one of " + world.localSize()
                + " on its machine, on " + world.backend() + ", passed " + reporter.passed + " tests");
    }

    private static final class Reporter implements TestExecutionListener {
        private final Communicator world = world();

        /** Test methods, each counted once however many cases it has. */
        int passed;

        private long startNanos;

        @Override
        public void executionStarted(TestIdentifier test) {
            startNanos = System.nanoTime();
        }

        @Override
        public void executionSkipped(TestIdentifier test, String reason) {
            fail(test, new AssertionError("skipped: " + reason));
        }

        @Override
        public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            result.getThrowable().ifPresent(error -> fail(test, error));
            if (isMethod(test)) {
                passed++;
            }
            if (test.isTest() && world.isMain()) {
                System.out.println((System.nanoTime() - startNanos) / 1_000_000 + " ms\t" + test.getDisplayName());
            }
        }

        private void fail(TestIdentifier test, Throwable error) {
            StringBuilder text = new StringBuilder("rank " + world.rank() + " FAILED " + test.getDisplayName());
            for (Throwable cause = error; cause != null; cause = cause.getCause()) {
                text.append("\n  ").append(cause);
                Stream.of(cause.getStackTrace())
                        .filter(frame -> frame.getClassName().startsWith("io.jccl."))
                        .forEach(frame -> text.append("\n    at ").append(frame));
            }
            System.out.println(text);
            Runtime.getRuntime().halt(1);
        }
    }
}
