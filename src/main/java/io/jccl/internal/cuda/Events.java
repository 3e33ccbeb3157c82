package io.jccl.internal.cuda;

import io.jccl.JcclException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A pool of one GPU's events, so that a warm call creates none. Any thread may use it, but not with a GPU current: a virtual
 * thread that waits for the monitor may go on with another carrier.
 */
public final class Events {
    private final ContextSwitch context;
    private final Stream defaultStream = Stream.legacy();
    private final List<Event> all = new ArrayList<>();
    private final Queue<Event> idle = new ArrayDeque<>();
    private boolean destroyed;

    public Events(Gpu gpu) {
        context = gpu.newContextSwitch();
    }

    public synchronized Event take() {
        if (destroyed) {
            throw new JcclException("the communicator's events have been destroyed");
        }
        Event event = idle.poll();
        if (event == null) {
            event = context.call(Event::new);
            all.add(event);
        }
        return event;
    }

    /**
     * Takes an event that marks the present end of the default stream. Returns null once the pool is destroyed, and while
     * a blocking stream is capturing a graph: any use of the default stream would then spoil the capture.
     */
    public synchronized @Nullable Event markDefaultStream() {
        if (destroyed) {
            return null;
        }
        Event event = take();
        context.enter();
        try {
            if (defaultStream.isCapturing() || !event.recordUnlessCaptured(defaultStream)) {
                giveBack(event);
                return null;
            }
            return event;
        } finally {
            context.leave();
        }
    }

    public synchronized void giveBack(Event event) {
        idle.add(event);
    }

    /** Destroys them all, also those that were not given back. */
    public synchronized void destroy() {
        destroyed = true;
        context.run(() -> all.forEach(Event::destroy));
    }
}
