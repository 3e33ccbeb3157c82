package io.jccl.internal.os;

import io.jccl.JcclException;

/**
 * A function of a C library that has no JavaCPP glue, or is called too often to pay for it. Ints, handles and pointers are
 * all passed as longs.
 */
public final class CFunction {
    private final String name;
    private final long address;

    public CFunction(long library, String name) {
        this.name = name;
        address = symbol(library, name);
    }

    public String name() {
        return name;
    }

    public long address() {
        return address;
    }

    public static long symbol(long library, String name) {
        long address = Linux.findSymbol(library, name);
        if (address == 0) {
            throw new JcclException("the library has no symbol " + name);
        }
        return address;
    }

    /** Returns its status, and allocates nothing. A function of one argument ignores the second. */
    public int call(long first, long second) {
        return invoke(address, first, second, 0, 0, 0, 0, 0, 0);
    }

    /** Takes up to eight arguments, and returns its status. */
    public int call(long... arguments) {
        long[] all = new long[8];
        System.arraycopy(arguments, 0, all, 0, arguments.length);
        return invoke(address, all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7]);
    }

    private static native int invoke(long function, long a, long b, long c, long d, long e, long f, long g, long h);
}
