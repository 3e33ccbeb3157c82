package io.jccl.internal.job;

import io.jccl.Communicator;
import io.jccl.Device;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.internal.communicator.DefaultCommunicator;
import io.jccl.internal.communicator.Members;
import io.jccl.internal.communicator.Parts;
import io.jccl.internal.communicator.Request;
import io.jccl.internal.job.control.ControlLink;
import io.jccl.internal.job.control.Notice;
import io.jccl.internal.job.trace.CallTracer;
import io.jccl.internal.job.trace.Timeline;
import io.jccl.internal.os.Log;
import io.jccl.internal.spi.Backend;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Ranks;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a job, from {@code init} until the world communicator closes: what all of its communicators share.
 * It carries news between them and the control link.
 */
public final class Job {
    private static final long WORLD = 0;

    public final JobFacts facts;

    private final ControlLink link;
    private final Map<Long, CommunicatorStatus> watched = new ConcurrentHashMap<>();
    private final StallSurveys surveys;
    private final Watchdog watchdog;
    private final Timeline timeline;
    private final CommunicatorStatus world;
    private volatile @Nullable Backend backend;
    private volatile Runnable onClose = () -> {};
    private volatile String initFunction = "";
    private volatile boolean failed;
    private volatile boolean allLinked;
    private Thread caller = Thread.currentThread();

    public Job(JobFacts facts) {
        this.facts = facts;
        timeline = new Timeline(facts.rank(), facts.hosts().get(facts.rank()));
        int[] ranks = new int[facts.hosts().size()];
        Arrays.setAll(ranks, rank -> rank);
        link = new ControlLink(facts.rank(), ranks.length, new News());
        surveys = new StallSurveys(this, link);
        watchdog = new Watchdog(this, link);
        world = new CommunicatorStatus(this, WORLD, ranks, facts.rank(), null);
        watched.put(WORLD, world);
    }

    /** The link, for start-up to listen on or connect, and then start. */
    public ControlLink link() {
        return link;
    }

    /** Puts the rest of start-up under the watchdog, so that it fails as a call does, and returns its deadline. */
    public Deadline beginInit() {
        Request init = new Request(new Members(facts.rank(), world.ranks.length, Device.HOST));
        world.issuing.begin(new Request[] {init.set(Kind.INIT, null, null, ReduceOp.SUM, 0)});
        watchdog.start();
        return world.issuing;
    }

    /** Notes that every rank has reached the control link. */
    public void noteAllLinked() {
        allLinked = true;
    }

    /** Names the native call that start-up is now in, or "" for none, for the report of a timeout. */
    public void initContinuesIn(String function) {
        initFunction = function;
    }

    /** Whether any of its communicators has failed. */
    public boolean hasFailed() {
        return failed;
    }

    public boolean hasBegun() {
        return world.issuing.current() != 0;
    }

    /** Records later calls in the job's timeline in that folder. All ranks give the same start. */
    public void traceInto(Path folder, Instant start) {
        timeline.open(folder, start);
    }

    public void whenClosed(Runnable callback) {
        onClose = callback;
    }

    /** Ends start-up. */
    public Communicator finishInit(Backend joined, InetAddress master) {
        world.issuing.end();
        backend = joined;

        return new DefaultCommunicator(Parts.of(world, joined), master, null, 0);
    }

    /** Tells the other ranks that start-up has failed here, and returns the job's first failure. */
    public JcclException failInit(Throwable error) {
        world.fail(error);
        return world.report();
    }

    /** Says goodbye for a JVM that is exiting with the world still open. */
    public void exit() {
        for (CommunicatorStatus health : watched.values()) {
            CallMonitor activity = health.activity();
            if (activity != null) {
                world.fail("exited during " + activity.describe() + health.where(), null);
            } else if (health.unfinishedTasks.get() > 0) {
                // A goodbye would count those calls as made, and leave the other ranks waiting for them.
                world.fail("exited during asynchronous work" + health.where(), null);
            }
            health.sayGoodbye("exited");
        }
        close();
    }

    /** Ends the link and the watchdog. Repeatable. */
    public void close() {
        backend = null;
        watchdog.stop();
        link.close();
        timeline.flush();
        onClose.run();
    }

    /** For example "rank 3 (node7)". */
    public String name(int rank) {
        return "rank " + rank + " (" + facts.hosts().get(rank) + ")";
    }

    /** Remembers which of the program's threads made the latest call, so that a report can say where it is now. */
    public void noteCaller() {
        Thread current = Thread.currentThread();
        if (!current.equals(caller)) {
            caller = current;
        }
    }

    void noteFailure() {
        failed = true;
        facts.onFailure().run();
    }

    CallTracer newTracing(int[] ranks, boolean isWorld) {
        return new CallTracer(facts.rank(), isWorld ? "world" : Ranks.list(ranks), timeline);
    }

    void watch(CommunicatorStatus health) {
        watched.put(health.id, health);
    }

    void unwatch(CommunicatorStatus health) {
        watched.remove(health.id);
    }

    Collection<CommunicatorStatus> watched() {
        return watched.values();
    }

    void tellAll(Notice notice) {
        link.sendToAll(notice.encode());
    }

    public void tell(int rank, Notice notice) {
        link.sendTo(rank, notice.encode());
    }

    /** Whether what that rank tells this one from now on is sure to arrive, unless a rank leaves. */
    public boolean hears(int rank) {
        return allLinked && link.reaches(facts.rank() == 0 ? rank : 0);
    }

    /** Makes a change that may lead another thread to close the link, and if that returns true, tells of it first. */
    boolean tellAllIf(BooleanSupplier change, Notice notice) {
        return link.sendToAllIf(change, notice.encode());
    }

    /** Acts on a notice, from the link or from this rank's own surveys. */
    void hear(Notice notice) {
        CommunicatorStatus health = watched.get(notice.communicator());
        if (notice instanceof Notice.Stalled stalled) {
            surveys.begin(stalled);
        } else if (notice instanceof Notice.Position position) {
            surveys.add(position);
        } else if (notice instanceof Notice.Left left) {
            surveys.noteGoodbye(left);
            if (health != null) {
                health.departures.add(left);
            }
        } else if (health != null && notice instanceof Notice.Failed failed) {
            health.failedElsewhere(failed.reason());
        } else if (health != null && notice instanceof Notice.Sending sending) {
            health.incomingSends.add(sending);
        } else if (health != null) {
            watchdog.noteQuery();
            link.sendToHub(position(health).encode());
        }
    }

    private Notice.Position position(CommunicatorStatus asked) {
        String call = "";
        String hint = "";
        boolean silent = false;
        for (CommunicatorStatus health : watched.values()) {
            CallMonitor activity = health.activity();
            if (activity != null && (call.isEmpty() || health.equals(asked))) {
                call = activity.describe() + health.where();
                hint = activity.stallHint();
                silent = activity.isSilent();
            }
        }
        String location = initFunction;
        if (call.isEmpty()) {
            location = StackFrames.innermostOfProgram(caller.getStackTrace());
        } else if (silent) {
            location = StackFrames.nativeMethod(caller.getStackTrace());
        }
        return new Notice.Position(asked.id, facts.rank(), call, location, hint, asked.recorder.history());
    }

    private final class News implements ControlLink.Listener {
        @Override
        public void onMessage(byte[] message) {
            hear(Notice.decode(message));
        }

        /** This is logged at once, because a launcher may kill the survivors before any of them makes another call. */
        @Override
        public void onLost(int rank) {
            String message = name(rank) + " died: its connection ended without a goodbye";
            if (tellAllIf(() -> world.failedElsewhere(message), new Notice.Failed(WORLD, message))) {
                link.afterSending(() -> Log.error(message));
            }
        }

        @Override
        public void onTick() {
            surveys.concludeOverdue();
            Backend current = backend;
            if (current != null && world.isAlive()) {
                current.assist();
            }
            timeline.flushIfDue();
        }
    }
}
