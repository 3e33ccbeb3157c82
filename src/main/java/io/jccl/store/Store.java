package io.jccl.store;

import java.time.Duration;

/** A key-value store that all ranks reach, with the semantics of PyTorch's. Programs may implement it. */
public interface Store extends AutoCloseable {
    /**
     * Sets a key, replacing any value.
     *
     * @param key the key
     * @param value its value
     */
    void set(String key, byte[] value);

    /**
     * Waits for a key and reads it.
     *
     * @param key the key
     * @param timeout how long to wait
     * @return its value
     * @throws io.jccl.JcclException naming the key, if it is not set in time
     */
    byte[] get(String key, Duration timeout);

    /**
     * Adds atomically to a counter, which is stored as decimal text and starts at 0.
     *
     * @param key the counter's key
     * @param delta what to add
     * @return the new value
     */
    long add(String key, long delta);

    /**
     * Sets a key atomically if it holds {@code expected}, or if it is missing and {@code expected} is empty.
     *
     * @param key the key
     * @param expected the value that it must have
     * @param desired the value to give it
     * @return its value afterwards, or {@code expected} if it is still missing
     */
    byte[] compareSet(String key, byte[] expected, byte[] desired);

    /**
     * Tests for a key without waiting.
     *
     * @param key the key
     * @return whether it is set
     */
    boolean contains(String key);

    /**
     * Removes a key.
     *
     * @param key the key
     * @return whether it was set
     */
    boolean delete(String key);

    /**
     * Gives a view in which every key is preceded by the prefix and a slash. Closing the view leaves this store open.
     *
     * @param prefix the prefix
     * @return the view
     */
    default Store withPrefix(String prefix) {
        return new PrefixStore(this, prefix);
    }

    /** Releases this store's connection or server. Closing twice is harmless. */
    @Override
    void close();
}
