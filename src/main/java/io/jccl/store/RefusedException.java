package io.jccl.store;

import java.io.IOException;

/** A request that is malformed or past a limit. It has changed nothing. */
final class RefusedException extends IOException {
    private static final long serialVersionUID = 1L;

    RefusedException(String reason) {
        super(reason);
    }
}
