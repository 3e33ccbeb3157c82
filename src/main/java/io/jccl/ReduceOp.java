package io.jccl;

/**
 * How the ranks' elements are combined. Later releases may add constants.
 *
 * <p>On the host, 16-bit floats accumulate in {@code float} and round once, and every rank gets the same bits, run
 * after run. NCCL rounds at every step, in an order that depends on the topology.
 */
public enum ReduceOp {
    /** The sum. Integers wrap. */
    SUM,
    /** The product. Integers wrap. */
    PROD,
    /** The least value. NaN is skipped unless every input is NaN. */
    MIN,
    /** The greatest value. NaN is skipped unless every input is NaN. */
    MAX,
    /** The sum divided by the number of ranks. Integers divide the wrapped sum and truncate toward zero. */
    AVG
}
