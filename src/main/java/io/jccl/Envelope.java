package io.jccl;

/**
 * What {@link Mailbox#probe} says of a message that has not been received.
 *
 * @param source the rank that sent it
 * @param tag its tag
 * @param type the type of its elements
 * @param count how many elements it has
 */
public record Envelope(int source, int tag, DataType type, long count) {}
