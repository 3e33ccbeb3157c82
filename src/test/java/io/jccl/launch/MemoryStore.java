package io.jccl.launch;

import io.jccl.JcclException;
import io.jccl.store.Store;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A store as a program might write one, from the interface alone. */
public final class MemoryStore implements Store {
    private final Map<String, byte[]> values = new HashMap<>();
    private boolean closed;

    @Override
    public synchronized void set(String key, byte[] value) {
        values.put(key, value.clone());
        notifyAll();
    }

    @Override
    public synchronized byte[] get(String key, Duration timeout) {
        long end = System.nanoTime() + timeout.toNanos();
        while (!values.containsKey(key)) {
            long left = end - System.nanoTime();
            if (left <= 0) {
                throw new JcclException(key + " was not set in time");
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new JcclException("interrupted while waiting for " + key, e);
            }
        }
        return values.get(key).clone();
    }

    @Override
    public synchronized long add(String key, long delta) {
        long sum = delta + (contains(key) ? Long.parseLong(new String(values.get(key), StandardCharsets.UTF_8)) : 0);
        set(key, Long.toString(sum).getBytes(StandardCharsets.UTF_8));
        return sum;
    }

    @Override
    public synchronized byte[] compareSet(String key, byte[] expected, byte[] desired) {
        if (Arrays.equals(values.getOrDefault(key, new byte[0]), expected)) {
            set(key, desired);
        }
        return values.getOrDefault(key, expected).clone();
    }

    @Override
    public synchronized boolean contains(String key) {
        return values.containsKey(key);
    }

    @Override
    public synchronized boolean delete(String key) {
        return values.remove(key) != null;
    }

    @Override
    public synchronized void close() {
        closed = true;
    }

    public synchronized boolean isClosed() {
        return closed;
    }

    public synchronized Map<String, byte[]> contents() {
        return Map.copyOf(values);
    }
}
