package io.jccl.instrumented;

import io.jccl.Communicator;
import io.jccl.Jccl;
import io.jccl.JcclException;
import io.jccl.Options;
import java.util.Arrays;

/** Rank 1 really fills its heap before a broadcast of 1 MiB, and frees it before the next. Nothing is instrumented. */
final class FullHeap {
    private static Object[] ballast;

    private FullHeap() {}

    /** Takes the meeting place, the rank, and the bytes of heap to leave free. */
    public static void main(String[] args) {
        Options options = Options.defaults().withInitMethod(args[0]).withRank(Integer.parseInt(args[1]), 2);
        int spareBytes = Integer.parseInt(args[2]);
        try (Communicator world = Jccl.init(options)) {
            byte[] first = world.isMain() ? filled(1) : null;
            world.broadcastBytes(first, 0);
            try {
                if (!world.isMain()) {
                    fillHeap(spareBytes);
                }
                world.broadcastBytes(first, 0);
            } catch (OutOfMemoryError | JcclException e) {
                ballast = null;
                System.out.println("the first broadcast threw");
            }
            try {
                System.out.println("the next gave " + world.broadcastBytes(world.isMain() ? filled(2) : null, 0)[0]);
            } catch (JcclException e) {
                System.out.println(
                        "the next threw " + e.reason() + " " + Arrays.toString(e.ranks()) + ": " + e.getMessage());
            }
        }
    }

    private static byte[] filled(int value) {
        byte[] bytes = new byte[1 << 20];
        Arrays.fill(bytes, (byte) value);
        return bytes;
    }

    private static void fillHeap(int spareBytes) {
        Object[] spare = {new byte[spareBytes]};
        for (int length = 1 << 16; length > 0; ) {
            try {
                Object[] more = new Object[length];
                more[0] = ballast;
                ballast = more;
            } catch (OutOfMemoryError e) {
                length /= 8;
            }
        }
        spare[0] = null;
    }
}
