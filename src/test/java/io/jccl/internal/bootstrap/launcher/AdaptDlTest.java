package io.jccl.internal.bootstrap.launcher;

import static io.jccl.testing.Rig.freePort;
import static io.jccl.testing.Rig.threads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.jccl.JcclException;
import io.jccl.internal.bootstrap.rendezvous.Exchanges;
import io.jccl.internal.bootstrap.rendezvous.Launch;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** AdaptDL's variables, and a mock of its supervisor. */
class AdaptDlTest {
    private final int port = freePort();
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private HttpServer supervisor;

    @AfterEach
    void stopSupervisor() {
        if (supervisor != null) {
            supervisor.stop(0);
        }
    }

    @Test
    void theSupervisorIsAskedAgainOn408AndItsFirstAddressIsTheMaster() throws IOException {
        String url = supervise(3, 200, " [\"127.0.0.2\", \"127.0.0.3\"]\n");
        assertThat(meet(url + "/ ADAPTDL_MASTER_ADDR=127.0.0.9")).containsOnly("127.0.0.2:" + port);
        assertThat(requests).hasSize(3 + 2).containsOnly("GET /discover/team/mnist/7");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ADAPTDL_MASTER_ADDR=0.0.0.0", ""})
    void withoutASupervisorOrAnAddressTheMasterIsThisMachine(String variables) {
        assertThat(meet(variables)).containsOnly("127.0.0.1:" + port);
    }

    @Test
    void aSupervisorThatNeverKnowsEndsAtTheDeadline() throws IOException {
        String url = supervise(Integer.MAX_VALUE, 200, "");
        assertThatThrownBy(() -> open(1, url + " JCCL_TIMEOUT=1s"))
                .isInstanceOf(JcclException.class)
                .hasMessageContainingAll("timed out after 1 s", "rank 1", "/discover/team/mnist/7");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            404 | gone                | status 404
            200 | []                  | not a JSON list of addresses
            200 | [null, "127.0.0.1"] | not a JSON list of addresses
            200 | ["127.0.0.1",       | not a JSON list of addresses
            200 | <html>              | not a JSON list of addresses
            """)
    void anyOtherAnswerIsAnErrorAtOnce(int status, String body, String message) throws IOException {
        String url = supervise(0, status, body);
        assertThatThrownBy(() -> open(1, url)).isInstanceOf(JcclException.class).hasMessageContaining(message);
        assertThat(requests).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ADAPTDL_SCHED_VERSION=1.2.3         | "1.2.3"; it must be of major version 0
            ADAPTDL_SCHED_VERSION=10.0.0-rc.1+b | "10.0.0-rc.1+b"; it must be of major version 0
            ADAPTDL_MASTER_PORT=0               | ADAPTDL_MASTER_PORT is "0"
            ADAPTDL_SUPERVISOR_URL=supervisor   | it must be an http:// or https:// URL
            """)
    void badVariablesAreRefused(String variable, String message) {
        assertThatIllegalArgumentException().isThrownBy(() -> open(0, variable)).withMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"0.2.11", "0.0.0-dev", "latest", "1.2"})
    void aSchedulerOfVersionZeroOrOfNoValidVersionIsAccepted(String version) {
        assertThat(meet("ADAPTDL_SCHED_VERSION=" + version)).hasSize(2);
    }

    /** Returns where each of two ranks met the other. */
    private List<String> meet(String variables) {
        return threads(2, rank -> {
            Launch launch = open(rank, variables);
            Exchanges.verify(launch.rendezvous(), 1);
            return launch.description().replace("AdaptDL, through the store at ", "");
        });
    }

    private Launch open(int rank, String variables) {
        return FakeProcess.open("ADAPTDL_REPLICA_RANK=" + rank + " ADAPTDL_NUM_REPLICAS=2 ADAPTDL_MASTER_PORT=" + port
                + " ADAPTDL_JOB_ID=team/mnist ADAPTDL_NUM_RESTARTS=7 " + variables);
    }

    /** Starts a supervisor that gives that many 408s before its answer, and returns the variable that names it. */
    private String supervise(int timeouts, int status, String body) throws IOException {
        supervisor = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        supervisor.createContext("/", exchange -> {
            try (exchange) {
                requests.add(exchange.getRequestMethod() + " " + exchange.getRequestURI());
                exchange.sendResponseHeaders(requests.size() <= timeouts ? 408 : status, 0);
                exchange.getResponseBody().write(body.getBytes(StandardCharsets.UTF_8));
            }
        });
        supervisor.start();
        return "ADAPTDL_SUPERVISOR_URL=http://127.0.0.1:"
                + supervisor.getAddress().getPort();
    }
}
