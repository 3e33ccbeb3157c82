package io.jccl.internal.mpi;

import io.jccl.internal.os.CFunction;
import java.util.List;

/**
 * What differs between MPI C libraries, as their {@code mpi.h} has it. Another ABI is another row.
 *
 * @param files the names that the library goes by
 */
record Abi(
        List<String> files,
        Constant world,
        Constant byteType,
        Constant errorsReturn,
        long statusIgnore,
        int threadSerialized,
        int threadMultiple) {
    static final Abi OPEN_MPI = new Abi(
            List.of("libmpi.so.40"),
            addressOf("ompi_mpi_comm_world"),
            addressOf("ompi_mpi_byte"),
            addressOf("ompi_mpi_errors_return"),
            0,
            2,
            3);

    /** Shared by the libraries derived from MPICH. Debian gives it a name of its own. */
    static final Abi MPICH = new Abi(
            List.of("libmpi.so.12", "libmpich.so.12"),
            number(0x44000000),
            number(0x4c00010d),
            number(0x54000001),
            1,
            2,
            3);

    /** The standard ABI of MPI 5. */
    static final Abi STANDARD =
            new Abi(List.of("libmpi_abi.so.1"), number(0x101), number(0x247), number(0x143), 0, 2048, 4096);

    /** A predefined handle: the address of a symbol, or a number if the symbol is empty. */
    record Constant(String symbol, long number) {
        long in(long library) {
            return symbol.isEmpty() ? number : CFunction.symbol(library, symbol);
        }
    }

    int threadLevel(ThreadLevel level) {
        return switch (level) {
            case MULTIPLE -> threadMultiple;
            case SERIALIZED -> threadSerialized;
        };
    }

    private static Constant addressOf(String symbol) {
        return new Constant(symbol, 0);
    }

    private static Constant number(long number) {
        return new Constant("", number);
    }
}
