package io.jccl.internal.bootstrap.rendezvous;

import static io.jccl.internal.bootstrap.rendezvous.Exchanges.deadline;
import static io.jccl.internal.bootstrap.rendezvous.Exchanges.verify;
import static io.jccl.testing.Rig.inThread;
import static io.jccl.testing.Rig.result;
import static io.jccl.testing.Rig.sleep;
import static io.jccl.testing.Rig.threads;
import static io.jccl.testing.Rig.watched;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jccl.JcclException;
import io.jccl.internal.spi.Deadline;
import io.jccl.internal.spi.Rendezvous;
import io.jccl.launch.MemoryStore;
import io.jccl.store.Store;
import io.jccl.store.TcpStore;
import io.jccl.testing.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoreRendezvousTest {
    private final MemoryStore store = new MemoryStore();

    @Test
    void initAfterInitSeesOnlyItsOwnDataAndLeavesNone() {
        int runs = 20;
        threads(5, rank -> {
            for (int run = 0; run < runs; run++) {
                verify(join(store, rank, 5, deadline()), run);
            }
            return rank;
        });
        assertThat(store.contents()).hasSize(1 + 2 * runs).allSatisfy((key, value) -> assertThat(
                        key.equals("jccl/epoch") || value.length == 0)
                .as(key)
                .isTrue());
        assertThat(store.isClosed()).isFalse();
    }

    /** A run that is killed leaves the store as it was after some request, so each such state is tried. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void whateverAKilledRunLeftIsNeverUsed(boolean rankZeroIsLast) {
        List<Map<String, byte[]>> states = new ArrayList<>();
        Store recorded = watched(store, () -> {}, () -> {
            synchronized (states) {
                states.add(store.contents());
            }
        });
        for (int run : new int[] {1, 2}) {
            threads(3, rank -> verify(join(recorded, rank, 3, deadline()), run));
        }
        assertThat(states).hasSizeGreaterThan(80);
        for (Map<String, byte[]> state : states) {
            MemoryStore stale = new MemoryStore();
            state.forEach(stale::set);
            Semaphore requests = new Semaphore(0);
            Store early = watched(stale, requests::release, () -> {});
            Future<Integer> first = inThread(() -> verify(join(early, rankZeroIsLast ? 1 : 0, 2, deadline()), 3));
            requests.acquireUninterruptibly(2);
            awaitQuiet(requests);
            verify(join(stale, rankZeroIsLast ? 0 : 1, 2, deadline()), 3);
            result(first);
        }
    }

    @Test
    void whenRankZeroTimesOutAllThatCameLearnWhoDidNot() {
        Future<?> three = inThread(() -> join(store, 3, 6, deadline()));
        Throwable zero = catchThrowable(() -> join(store, 0, 6, deadline(Duration.ofSeconds(2))));
        assertThat(List.of(zero, catchThrowable(() -> result(three)))).allSatisfy(error -> assertThat(error)
                .isInstanceOf(JcclException.class)
                .hasMessageContainingAll("timed out after 2 s", "rank 0", "nothing has come from ranks 1-2, 4-5"));

        assertThat(threads(6, rank -> verify(join(store, rank, 6, deadline()), 1)))
                .hasSize(6);
    }

    @Test
    void anotherRankThatTimesOutFirstNamesTheAbsentToo() {
        assertThatThrownBy(() -> join(store, 1, 3, deadline(Duration.ofMillis(100))))
                .hasMessageContainingAll("timed out", "rank 0 has not answered");
        Future<?> zero = inThread(() -> join(store, 0, 3, deadline()));
        store.get("jccl/1/open", Duration.ofMinutes(1));
        assertThatThrownBy(() -> join(store, 1, 3, deadline(Duration.ofSeconds(1))))
                .hasMessageEndingWith("nothing has come from rank 2");
        zero.cancel(true);
    }

    @Test
    void ranksThatDisagreeOnTheSizeAllSaySo() {
        assertThat(threads(3, rank -> catchThrowable(() -> join(store, rank, rank == 2 ? 4 : 3, deadline()))))
                .allSatisfy(error -> assertThat(error)
                        .isInstanceOf(JcclException.class)
                        .hasMessageContainingAll("has 3 ranks", "rank 2 that it has 4"));
    }

    @Test
    void anInterruptEndsAWaitEvenInAStoreThatIgnoresIt() {
        Semaphore never = new Semaphore(0);
        Thread caller = Thread.currentThread();
        Store stuck = watched(
                store,
                () -> {
                    caller.interrupt();
                    never.acquireUninterruptibly();
                },
                () -> {});
        Throwable error = catchThrowable(() -> join(stuck, 1, 2, deadline()));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(error).isInstanceOf(JcclException.class).hasMessageContaining("init was interrupted");
    }

    @Test
    void aFailureOnTheControlLinkEndsAWait() {
        Deadline linkFailed = new Deadline() {
            @Override
            public void check() {
                throw new JcclException("rank 0 died");
            }

            @Override
            public JcclException explain(JcclException symptom) {
                return symptom;
            }
        };
        StoreRendezvous one =
                threads(2, rank -> join(store, rank, 2, deadline())).get(1);
        assertThatThrownBy(() -> one.allGather(new byte[1], linkFailed)).hasMessageStartingWith("rank 0 died");
    }

    @Test
    void whatAProgramsStoreThrowsComesOutAsTheCause() {
        RuntimeException broken = new UnsupportedOperationException("read-only");
        Store failing = watched(
                store,
                () -> {
                    throw broken;
                },
                () -> {});
        assertThatThrownBy(() -> join(failing, 0, 2, deadline()))
                .isInstanceOf(JcclException.class)
                .hasMessageContainingAll("rank 0", "read-only")
                .hasRootCause(broken);
    }

    /** Without a wait that outlasts its slice the count is about 16 a rank; the rest is room for a slow machine. */
    @Test
    void oneServerTakesAThousandClientsAtAFixedNumberOfRequestsEach() {
        int size = 1000;
        AtomicInteger requests = new AtomicInteger();
        long start = System.nanoTime();
        try (TcpStore server = TcpStore.serve(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), server.port());
            threads(size, rank -> {
                try (Store client = TcpStore.connect(address, Duration.ofMinutes(2))) {
                    return verify(
                            join(watched(client, requests::incrementAndGet, () -> {}), rank, size, deadline()), 1);
                }
            });
        }
        System.out.println(
                size + " clients: " + requests + " requests, " + (System.nanoTime() - start) / 1_000_000 + " ms");
        assertThat(requests.get()).isBetween(size, 30 * size);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rankZeroIsBlamedWhenItsStoreEndsAfterTheRollCall(boolean inBroadcast) {
        TcpMeeting meeting = new TcpMeeting(new Endpoint(Endpoint.LOOPBACK, Rig.freePort()), false, "test");
        IntFunction<Rendezvous> join =
                rank -> meeting.open(new RankAssignment(rank, 2, -1, "the test"), false, deadline())
                        .rendezvous();
        Future<Rendezvous> first = inThread(() -> join.apply(0));
        try (Rendezvous second = join.apply(1)) {
            result(first).close();
            assertThatThrownBy(() -> {
                        if (inBroadcast) {
                            second.broadcast(new byte[0], deadline());
                        } else {
                            second.allGather(new byte[0], deadline());
                        }
                    })
                    .isInstanceOfSatisfying(JcclException.class, e -> {
                        assertThat(e.reason()).isEqualTo(JcclException.Reason.RANK_DIED);
                        assertThat(e.ranks()).containsExactly(0);
                    });
        }
    }

    /** Lets a rank get as far as it can alone. Either way round is a valid order, so a slow machine does no harm. */
    private static void awaitQuiet(Semaphore requests) {
        while (requests.drainPermits() > 0) {
            sleep(Duration.ofMillis(2));
        }
        sleep(Duration.ofMillis(2));
    }

    private static StoreRendezvous join(Store through, int rank, int size, StartupDeadline deadline) {
        return new StoreRendezvous(through, () -> {}, new RankAssignment(rank, size, -1, "the test"))
                .callRoll(deadline);
    }
}
