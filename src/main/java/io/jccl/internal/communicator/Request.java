package io.jccl.internal.communicator;

import io.jccl.DataType;
import io.jccl.DeviceBuffer;
import io.jccl.ReduceOp;
import io.jccl.internal.memory.DefaultBuffer;
import io.jccl.internal.memory.MemoryUses;
import io.jccl.internal.os.Region;
import io.jccl.internal.spi.Call;
import io.jccl.internal.spi.Kind;
import io.jccl.internal.spi.Misuse;
import org.jspecify.annotations.Nullable;

/** A call as the program made it. Setting one checks every argument, so that a back end need check none. */
final class Request extends Call {
    final Members members;

    @Nullable
    DefaultBuffer sendBuffer;

    @Nullable
    DefaultBuffer recvBuffer;

    Request(Members members) {
        this.members = members;
    }

    Request set(Kind newKind, @Nullable DeviceBuffer from, @Nullable DeviceBuffer to, ReduceOp newOp, int newRoot) {
        String method = newKind.method();
        Misuse.requireNonNull(method, "op", newOp, "a ReduceOp");
        members.requireRank(method, newKind.isCollective() ? "root" : "peer", newRoot);
        kind = newKind;
        op = newOp;
        root = newRoot;
        boolean isRoot = members.rank() == root;
        DefaultBuffer in = kind.send().isPresent(isRoot) ? usable(sendName(), from) : null;
        DefaultBuffer out = kind.recv().isPresent(isRoot) ? usable(recvName(), to) : null;
        if (out != null) {
            out.requireWritable(method, recvName());
        }
        DefaultBuffer block = out != null && (in == null || kind.send().hasBlockPerRank()) ? out : in;
        type = block == null ? DataType.UINT8 : block.type();
        count = block == null ? 0 : block.count();
        if (in != null && out != null) {
            checkPair(in, out);
        }
        exposed = (in != null && in.memory.isExposed()) || (out != null && out.memory.isExposed());
        sendBuffer = in;
        recvBuffer = out;
        send = in == null ? Region.NONE : in.region;
        recv = out == null ? Region.NONE : out.region;
        return this;
    }

    /** Sets an all-to-all of varying counts, which it copies. */
    Request set(DeviceBuffer from, long[] toEach, DeviceBuffer to, long[] fromEach) {
        set(Kind.ALL_TO_ALL_V, from, to, ReduceOp.SUM, 0);
        sendCounts = counts("send", toEach, from.count(), sendCounts);
        recvCounts = counts("recv", fromEach, to.count(), recvCounts);
        int rank = members.rank();
        if (sendCounts[rank] != recvCounts[rank]) {
            throw refusal("sendCounts[" + rank + "] is " + sendCounts[rank] + " and recvCounts[" + rank + "] is "
                    + recvCounts[rank] + "; what a rank sends to itself must be what it receives from itself");
        }
        count = -1;
        return this;
    }

    /** Keeps the buffers' memory until {@link #release}, even if they are closed. */
    void retain() {
        if (sendBuffer != null) {
            sendBuffer.retain(kind.method(), sendName());
        }
        try {
            if (recvBuffer != null) {
                recvBuffer.retain(kind.method(), recvName());
            }
        } catch (IllegalStateException e) {
            recvBuffer = null;
            release();
            throw e;
        }
    }

    /** Also forgets the buffers, so that a reused request keeps no array alive. */
    void release() {
        DefaultBuffer in = sendBuffer;
        DefaultBuffer out = recvBuffer;
        sendBuffer = null;
        recvBuffer = null;
        send = Region.NONE;
        recv = Region.NONE;
        if (in != null) {
            in.memory.release();
        }
        if (out != null) {
            out.memory.release();
        }
    }

    /** Makes copies of the buffers wait for the work that this call is part of. */
    void noteUseBy(MemoryUses uses) {
        if (sendBuffer != null) {
            uses.addRead(sendBuffer.memory, send);
        }
        if (recvBuffer != null) {
            uses.addWrite(recvBuffer.memory, recv);
        }
    }

    void requireGpuBuffers() {
        boolean sendsFromHost = sendBuffer != null && !send.onGpu();
        if (sendsFromHost || (recvBuffer != null && !recv.onGpu())) {
            throw Misuse.argument(
                    kind.method(),
                    sendsFromHost ? sendName() : recvName(),
                    "on the host",
                    "on " + members.device() + " for a call on the program's stream");
        }
    }

    private String sendName() {
        return kind == Kind.BROADCAST || kind == Kind.SEND ? "buffer" : "send";
    }

    private String recvName() {
        return kind == Kind.BROADCAST || kind == Kind.RECV ? "buffer" : "recv";
    }

    private DefaultBuffer usable(String name, @Nullable DeviceBuffer argument) {
        DefaultBuffer buffer = DefaultBuffer.require(kind.method(), name, argument);
        if (buffer.region.onGpu() && !buffer.device().equals(members.device())) {
            throw Misuse.argument(
                    kind.method(),
                    name,
                    "on " + buffer.device(),
                    members.device().isHost()
                            ? "on the host, because this communicator runs on the host back end"
                            : "on " + members.device() + ", which is this rank's GPU, or on the host");
        }
        return buffer;
    }

    /** NCCL's rules for the sizes of two buffers, and for where one may lie in the other. */
    private void checkPair(DefaultBuffer in, DefaultBuffer out) {
        if (in.type() != out.type()) {
            throw refusal("send holds " + in.type() + " and recv holds " + out.type() + "; they must hold one type");
        }
        boolean gathers = kind.recv().hasBlockPerRank();
        boolean scatters = kind.send().hasBlockPerRank();
        if (gathers && !scatters) {
            checkBlocks("recv", out, "send", in);
        } else if (scatters && !gathers) {
            checkBlocks("send", in, "recv", out);
        } else if (kind.send() != Kind.Shape.UNEVEN_BLOCKS && out.count() != in.count()) {
            throw refusal("recv holds " + out.count() + " elements; it needs " + in.count() + ", as send holds");
        } else if (in.region.overlaps(out.region) && !(kind.reduces() && in.region.startsAt(out.region, 0))) {
            throw refusal(
                    "send overlaps recv; they must be " + (kind.reduces() ? "the same memory, or apart" : "apart"));
        } else if (scatters) {
            if (count % members.size() != 0) {
                throw refusal("send holds " + count + " elements; " + members.size() + " ranks need a multiple of "
                        + members.size());
            }
            count /= members.size();
        }
    }

    private void checkBlocks(String wholeName, DefaultBuffer whole, String blockName, DefaultBuffer block) {
        int size = members.size();
        if (Math.multiplyHigh(count, size) != 0 || whole.count() != count * size) {
            throw refusal(wholeName + " holds " + whole.count() + " elements; " + size + " ranks of " + count + " need "
                    + count * size);
        }
        if (block.region.overlaps(whole.region)
                && !block.region.startsAt(whole.region, members.rank() * blockBytes())) {
            throw refusal(blockName + " overlaps " + wholeName + "; it must be apart, or be this rank's block of it, "
                    + "which starts at element " + members.rank() * count);
        }
    }

    private long[] counts(String buffer, long[] given, long held, long[] reusable) {
        String name = buffer.equals("send") ? "sendCounts" : "recvCounts";
        Misuse.requireNonNull(kind.method(), name, given, "an array with a count for each rank");
        if (given.length != members.size()) {
            throw refusal(
                    name + " has " + given.length + " entries; " + members.size() + " ranks need " + members.size());
        }
        long[] copy = reusable.length == given.length ? reusable : new long[given.length];
        System.arraycopy(given, 0, copy, 0, copy.length);
        long total = 0;
        for (int peer = 0; peer < copy.length; peer++) {
            if (copy[peer] < 0) {
                throw Misuse.argument(kind.method(), name + "[" + peer + "]", copy[peer], "0 or more");
            }
            total = copy[peer] > Long.MAX_VALUE - total ? Long.MAX_VALUE : total + copy[peer];
        }
        if (total != held) {
            throw refusal(buffer + " holds " + held + " elements; " + name + " need " + total);
        }
        return copy;
    }

    private IllegalArgumentException refusal(String problem) {
        return new IllegalArgumentException(kind.method() + ": " + problem);
    }
}
