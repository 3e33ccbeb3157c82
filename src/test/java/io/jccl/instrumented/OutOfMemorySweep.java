package io.jccl.instrumented;

import io.jccl.Communicator;
import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import io.jccl.Options;
import io.jccl.instrumented.RankHeap.Allocation;
import io.jccl.testing.GpuUse;
import io.jccl.testing.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Finds the allocations of each scenario, on all of the victim's threads, and makes each fail in a job of its own: once alone,
 * and once with a heap that stays full.
 */
public final class OutOfMemorySweep {
    private static final Map<String, Integer> INJECTED_BY_THREAD = Collections.synchronizedMap(new TreeMap<>());
    private static volatile boolean failed;

    private OutOfMemorySweep() {}

    /** Takes patterns for the scenarios and the sites, the most trials for each scenario, and how many to run at once. */
    public static void main(String[] args) throws InterruptedException, ExecutionException {
        ExecutorService pool = Executors.newFixedThreadPool(Integer.parseInt(args[3]));
        List<Future<Void>> trials = new ArrayList<>();
        for (Scenario scenario : Scenario.values()) {
            if (scenario.name().matches(args[0])) {
                List<Callable<Void>> all = trialsOf(scenario, args[1]);
                Collections.shuffle(all, new Random(scenario.name().hashCode()));
                all.stream().limit(Integer.parseInt(args[2])).forEach(trial -> trials.add(pool.submit(trial)));
            }
        }
        for (Future<Void> trial : trials) {
            trial.get();
        }
        if (OutOfMemoryTrial.ON_GPUS) {
            failed |= !gpuFreesGoOn();
        }
        System.out.println(trials.size() + " trials; errors were injected on " + INJECTED_BY_THREAD);
        // A rank that hangs would hold up an orderly exit.
        Runtime.getRuntime().halt(failed ? 1 : 0);
    }

    private static List<Callable<Void>> trialsOf(Scenario scenario, String sites) throws InterruptedException {
        List<Callable<Void>> trials = new ArrayList<>();
        for (int victim : new int[] {0, 1}) {
            OutOfMemoryTrial rehearsal = new OutOfMemoryTrial(scenario, victim, null, false);
            run(rehearsal);
            for (Allocation allocation : rehearsal.heap.seen(sites)) {
                for (boolean staysFull : new boolean[] {false, true}) {
                    trials.add(() -> {
                        OutOfMemoryTrial trial = new OutOfMemoryTrial(scenario, victim, allocation, staysFull);
                        run(trial);
                        if (trial.heap.firstError() != null) {
                            INJECTED_BY_THREAD.merge(allocation.thread(), 1, Integer::sum);
                        }
                        return null;
                    });
                }
            }
        }
        return trials;
    }

    private static boolean gpuFreesGoOn() {
        long bytes = 16 << 20;
        try (Communicator alone = Jccl.init(Options.defaults().withDevice(0))) {
            DeviceBuffer buffer = alone.allocate(DataType.INT8, bytes);
            long before = GpuUse.bytes(0);
            buffer.close();
            for (int i = 0; i < 1000 && GpuUse.bytes(0) > before - bytes; i++) {
                alone.barrier();
                Rig.sleep(Duration.ofMillis(10));
            }
            long freed = before - GpuUse.bytes(0);
            System.out.println("closing " + bytes + " bytes on the GPU freed " + freed);
            return freed >= bytes;
        }
    }

    private static void run(OutOfMemoryTrial trial) throws InterruptedException {
        List<String> faults = trial.run();
        if (!faults.isEmpty()) {
            failed = true;
            System.out.println("FAILED " + trial + "\n    " + String.join("\n    ", faults));
        }
    }
}
