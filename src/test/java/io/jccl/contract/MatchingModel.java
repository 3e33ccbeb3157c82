package io.jccl.contract;

import static io.jccl.Mailbox.ANY;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * MPI's matching rules at one rank, with no concurrency and none of JCCL's code.
 *
 * <p>The receives choose in the order in which they were posted, and each takes its sender's earliest message that fits. The
 * outcome is the same however posts and arrivals interleave. MPI leaves open only which sender a wildcard takes from.
 */
final class MatchingModel {
    /** The seed gives the payload. */
    record Message(int source, int tag, int length, long seed) {}

    private final List<Message> unreceived;

    /** Takes each sender's messages in the order in which it sent them. */
    MatchingModel(List<Message> messages) {
        unreceived = new ArrayList<>(messages);
    }

    /** Gives the next receive its message, if any fits. */
    Optional<Message> receive(int source, int tag) {
        Optional<Message> match = unreceived.stream()
                .filter(message -> source == ANY || source == message.source())
                .filter(message -> tag == ANY || tag == message.tag())
                .findFirst();
        match.ifPresent(unreceived::remove);
        return match;
    }

    List<Message> unreceived() {
        return List.copyOf(unreceived);
    }
}
