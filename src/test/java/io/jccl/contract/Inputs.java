package io.jccl.contract;

/** What every rank sends in a call. Offsets and counts are in elements. */
interface Inputs {
    byte[] of(int rank, int first, int count);

    /** The reduction of those elements of every rank. */
    byte[] reduced(int first, int count);
}
