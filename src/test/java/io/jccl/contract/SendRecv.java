package io.jccl.contract;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Plan;
import java.util.List;

/** A way to make a {@code sendRecv} and wait for its end. */
interface SendRecv {
    void call(DeviceBuffer send, int to, DeviceBuffer recv, int from);

    static List<SendRecv> everyForm(Communicator world) {
        return List.of(
                world::sendRecv,
                (send, to, recv, from) ->
                        world.async().sendRecv(send, to, recv, from).await(),
                (send, to, recv, from) -> world.async()
                        .group(group -> group.sendRecv(send, to, recv, from))
                        .await(),
                (send, to, recv, from) -> {
                    try (Plan plan = world.plan(calls -> calls.sendRecv(send, to, recv, from))) {
                        plan.run();
                    }
                });
    }
}
