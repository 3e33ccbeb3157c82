package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Mailbox;
import io.jccl.Receipt;
import io.jccl.ReduceOp;
import io.jccl.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Takes particles to the ranks that own their cells. A rank writes only to the ranks for which it has particles. So a receiver
 * knows neither who will write to it, nor how much.
 */
final class Migration {
    private final Communicator world;
    private final Mailbox mailbox;

    /** Every rank must make one, because the first {@code mailbox()} is a collective call. */
    Migration(Communicator world) {
        this.world = world;
        mailbox = world.mailbox();
    }

    /** Each rank owns a run of cells. With more ranks than cells, some own none. */
    int owner(Particle particle) {
        return particle.cell() * world.size() / Particle.CELLS;
    }

    /**
     * Gives away the particles that have left this rank's cells, and returns all that are in them now, in no fixed order. The
     * step is the messages' tag, so a rank that is already in the next step cannot be mistaken for one in this step.
     */
    List<Particle> exchange(List<Particle> particles, int step) {
        Map<Integer, List<Particle>> byOwner = particles.stream().collect(Collectors.groupingBy(this::owner));
        List<Particle> mine = new ArrayList<>();
        List<Work> sends = new ArrayList<>();
        int[] messagesTo = new int[world.size()];
        byOwner.forEach((owner, theirs) -> {
            if (owner == world.rank()) {
                mine.addAll(theirs);
            } else {
                sends.add(mailbox.sendBytes(Particle.encode(theirs), owner, step));
                messagesTo[owner] = 1;
            }
        });

        // The sum over all ranks tells each one how many messages to expect. The sends go on meanwhile.
        int[] expected = new int[1];
        world.reduceScatter(DeviceBuffer.wrap(messagesTo), DeviceBuffer.wrap(expected), ReduceOp.SUM);
        for (int i = 0; i < expected[0]; i++) {
            Receipt arrival = mailbox.recvBytes(Mailbox.ANY, step);
            arrival.await();
            mine.addAll(Particle.decode(arrival.bytes()));
        }

        // A send may wait for its receive. If every rank awaited its sends first, none would get to its receives.
        Work.awaitAll(sends);
        return mine;
    }
}
