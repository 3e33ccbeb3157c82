package io.jccl.store;

import java.time.Duration;

/** A view of another store under a prefix. */
final class PrefixStore implements Store {
    private final Store store;
    private final String prefix;
    private volatile boolean closed;

    PrefixStore(Store store, String prefix) {
        if (prefix == null) {
            throw new IllegalArgumentException("withPrefix: prefix is null; it must be a string");
        }
        this.store = store;
        this.prefix = prefix;
    }

    @Override
    public void set(String key, byte[] value) {
        store.set(full(key), value);
    }

    @Override
    public byte[] get(String key, Duration timeout) {
        return store.get(full(key), timeout);
    }

    @Override
    public long add(String key, long delta) {
        return store.add(full(key), delta);
    }

    @Override
    public byte[] compareSet(String key, byte[] expected, byte[] desired) {
        return store.compareSet(full(key), expected, desired);
    }

    @Override
    public boolean contains(String key) {
        return store.contains(full(key));
    }

    @Override
    public boolean delete(String key) {
        return store.delete(full(key));
    }

    @Override
    public void close() {
        closed = true;
    }

    private String full(String key) {
        if (closed) {
            throw new IllegalStateException("the store with prefix \"" + prefix + "\" is closed");
        }
        if (key == null) {
            throw new IllegalArgumentException("key is null; it must be a string");
        }
        return prefix + "/" + key;
    }
}
