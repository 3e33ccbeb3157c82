package io.jccl.internal.memory;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether a buffer is open. Closing one closes every slice that was made from it, however indirectly.
 *
 * <p>Asking takes constant time, because it looks only at this buffer, its parent and the whole. For that to be enough,
 * closing a slice marks those of its descendants that are parents themselves.
 */
final class OpenState {
    private final @Nullable OpenState parent;

    /** That of the buffer that was allocated or wrapped. It guards the fields that are not volatile. */
    private final OpenState whole;

    private volatile boolean closed;
    private volatile boolean knownToParent;

    /** Held weakly, since slices need no closing, and a program may make any number. */
    private List<WeakReference<OpenState>> slicedChildren = List.of();

    private int nextSweep;
    private @Nullable OpenState nextToClose;

    OpenState() {
        parent = null;
        whole = this;
    }

    private OpenState(OpenState parent) {
        this.parent = parent;
        whole = parent.whole;
    }

    boolean isWhole() {
        return parent == null;
    }

    boolean isClosed() {
        return closed || (parent != null && (parent.closed || whole.closed));
    }

    OpenState newSlice() {
        if (parent != null && !parent.isWhole() && !knownToParent) {
            parent.adopt(this);
        }
        return new OpenState(this);
    }

    /** It neither allocates nor recurses, since a chain of slices may be of any length. */
    void close() {
        synchronized (whole) {
            OpenState next = this;
            while (next != null) {
                OpenState current = next;
                next = current.nextToClose;
                current.nextToClose = null;
                current.closed = true;
                for (int i = 0; i < current.slicedChildren.size(); i++) {
                    OpenState child = current.slicedChildren.get(i).get();
                    if (child != null) {
                        child.nextToClose = next;
                        next = child;
                    }
                }
                current.slicedChildren = List.of();
            }
        }
    }

    private void adopt(OpenState child) {
        synchronized (whole) {
            if (closed) {
                child.closed = true;
            } else if (!child.knownToParent) {
                if (slicedChildren.size() >= nextSweep) {
                    List<WeakReference<OpenState>> alive = new ArrayList<>(slicedChildren);
                    alive.removeIf(reference -> reference.refersTo(null));
                    slicedChildren = alive;
                    nextSweep = 2 * alive.size() + 8;
                }
                slicedChildren.add(new WeakReference<>(child));
                child.knownToParent = true;
            }
        }
    }
}
